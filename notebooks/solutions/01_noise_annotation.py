"""Solutions to the exercises of notebook 01."""


def pooled_precision(supported, total):
    # Pooling weighs a summary by its number of entity words, so one with many names sways it more than the mean.
    return sum(supported) / sum(total)


def is_supported(word, article):
    import re

    return word.lower() in re.findall(r"\w+", article.lower())
