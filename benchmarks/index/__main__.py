"""python -m benchmarks.index [PART ...]"""

import argparse

from benchmarks.index import faults, priced, sites
from benchmarks.parts import parse_parts, run_parts

PARTS = {
    "sites": sites.measured_sites,
    "alerts": sites.alerts,
    "noise": sites.noise,
    "speed": sites.speed,
    "faults": faults.faults,
    "drift": faults.drift,
    "healthy": faults.healthy,
    "priced": priced.priced,
    "ageing": faults.ageing,
}

run_parts(PARTS, parse_parts(argparse.ArgumentParser(description=__doc__), PARTS).parts)
