"""Chooses the few tools to show a model for one turn of a conversation.

`messages` reads the conversation, and `turn` finds the user's current requests in it. `pool` ranks
the tools for each request and for each of its steps. `relations` infers from the specs which tools
are used together. `scoring` combines all of that into one order with a small linear model.
`selector` takes the tools that must be present, and fills up to the limit from that order.
"""
