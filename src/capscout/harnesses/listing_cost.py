"""What a skill or an agent costs in the model's context before it is used."""

from capscout.core.candidate import Candidate
from capscout.core.relevance.text.fields import WHEN_TO_USE
from capscout.harnesses.harness import Listing


def listing_cost(thing: Candidate, listing: Listing, *, name_only: bool = False) -> int:
    """Return the characters of its entry in a harness's listing."""
    when = thing.body.partition("\n\n")[0] if thing.body.startswith(WHEN_TO_USE) else ""
    description = thing.description + when.removeprefix(WHEN_TO_USE)
    length = 0 if name_only or thing.installation.name_only else listing.longest_description
    return len(listing.entry.format(name=thing.name, description=description[:length]))
