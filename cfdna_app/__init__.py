"""What the pages share: state, the running job and widgets; and the entry point."""
