"""One fictional article, written for this project and carried through every notebook. Nothing in it happened."""

ARTICLE = (
    "The footbridge over the River Aldwen was closed in March after engineers found cracks in two of its steel beams. "
    "Since then, children in Marlow Cross have had to walk three miles to reach their school. "
    "The town council agreed on Tuesday to pay for repairs. "
    "Council leader Priya Nandan said the work would take six weeks. "
    "The contract has gone to Holt Engineering, a firm based in Leeds. "
    "A temporary ferry will run every morning until the bridge reopens."
)

# Everything in it follows from the article.
FAITHFUL = "The council in Marlow Cross will pay Holt Engineering to repair a footbridge that closed in March."

# It adds a year, a day and a person that the article never mentions.
INVENTED = "A footbridge built in 1897 in Marlow Cross will reopen on Friday, according to Tom Reed."

# Every name is in the article, but they are put together wrongly.
MISATTRIBUTED = "Priya Nandan found cracks in a footbridge in Leeds."

SUMMARIES = {"Faithful": FAITHFUL, "Invented": INVENTED, "Misattributed": MISATTRIBUTED}

# Two sentences that follow from the article, and a third that does not.
THREE_SENTENCES = (
    "Engineers found cracks in a footbridge. The council will pay for the repairs. "
    "The work will cost two million pounds."
)
