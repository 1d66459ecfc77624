"""Whatever only opens a file of an older format. Nothing else knows that there are any."""
