def at_least(entries, level):
    return (entry for entry in entries if entry.level >= level)


def batches(items, size):
    batch = []
    for item in items:
        batch.append(item)
        if len(batch) == size:
            yield batch
            batch = []
    if batch:
        yield batch
