"""Chooses the few tools to show a model for one turn of a conversation.

The conversation is read into events (`messages`), from which `turn` takes the user's current
requests. Each request, and each of its steps, is ranked against the tools by the index and the
matcher (`pool`). A small linear model combines those rankings with what the specs say about which
tools belong together (`relations`) into one order (`scoring`). `selector` then fills the places:
first with the tools that must be there, then from that order.
"""
