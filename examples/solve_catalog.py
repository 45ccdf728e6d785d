"""Choose five products for a made-up coffee shelf, and see what other shelf sizes would earn."""

from pathlib import Path

import assortopt as ao

catalog = ao.read_catalog(Path(__file__).with_name("catalog.csv"))
print(ao.solve(catalog.with_limits(max_items=5)))

for size, revenue in enumerate(ao.frontier(catalog)):
    print(f"at most {size:2} items: {revenue:.4f}")
