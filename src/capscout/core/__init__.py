"""The pure heart of capscout: values, ranking, scoring, risk, and the search that joins them."""
