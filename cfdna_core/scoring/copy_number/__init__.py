"""Copy number, tumour fraction and z-scores, against a panel of controls."""
