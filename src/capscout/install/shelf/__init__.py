"""Takes a user's skills out of the model's context, and puts them back.

The shelf is a folder that no harness loads, but that capscout still searches. `shelve` moves
skills there and `unshelve` moves them back, while `links` keeps symbolic links working. `in_place`
moves nothing, and has the harness list a skill by its name alone.
"""
