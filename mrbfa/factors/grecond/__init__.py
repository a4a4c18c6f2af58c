"""The search behind GreConD, for Boolean and graded tables alike.

`blocks` stores the table. For each factor, `seed_queue` selects the first attribute, `submatrix`
extracts its objects, `candidate_scoring` finds the best next attribute and `growth` adds it.
`search` is the loop over these steps.
"""
