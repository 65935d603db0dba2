def megabytes(count):
    return "%dMB" % count


class FilterModule:
    def filters(self):
        return {"megabytes": megabytes}
