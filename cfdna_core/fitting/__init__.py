"""From a study to its model: `fit`, `compare`, and the choice that `auto` makes."""
