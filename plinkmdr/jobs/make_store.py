"""--make-store: the filtered genotypes, as OUT.h5."""

import logging
from contextlib import suppress

from plinkmdr.base.errors import InputError
from plinkmdr.cohort.load import write_filtered
from plinkmdr.jobs.plan import Plan
from plinkmdr.jobs.prefix import Outputs
from plinkmdr.store import Store

logger = logging.getLogger(__name__)


class _StoreFile(Outputs):
    def is_own(self, path: str) -> bool:
        with suppress(InputError), Store(path):
            return True
        return False


def run(plan: Plan) -> None:
    with plan.claim(_StoreFile("--make-store", [path := plan.options.out + ".h5"])):
        write_filtered(plan.loading, path)
        logger.info("Store written to %s.", path)
