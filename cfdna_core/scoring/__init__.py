"""Clinical readouts of corrected profiles: copy number, z-scores, detection and QC."""
