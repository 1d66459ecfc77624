"""Whether a new protocol gives the old one's results, judged against criteria set beforehand."""
