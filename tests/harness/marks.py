"""Reads the regions and counters of a report."""


def regions(report):
    return {region["name"]: region for region in report["regions"]}


def counters(report):
    return {counter["name"]: counter for counter in report["counters"]}


def calls(report):
    return {region["name"]: region["calls"] for region in report["regions"]}


def totals(report):
    return {counter["name"]: counter["total"] for counter in report["counters"]}


def own_joules(report):
    return {region["name"]: region["own"]["energy"]["joules"] for region in report["regions"]}


def warning(report, code):
    (message,) = (each["message"] for each in report["warnings"] if each["code"] == code)
    return message
