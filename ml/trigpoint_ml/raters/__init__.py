"""Labels uncertainty: where raters would disagree, as against where the model does not know."""
