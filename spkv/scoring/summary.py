"""The figures of `evaluate` as text, each with its convention."""

import math
from typing import Any


def describe_costs(costs: dict[str, float]) -> str:
    return f"miss {costs['miss']:g}, false alarm {costs['false_alarm']:g}, target prior {costs['prior']:g}"


def describe(figures: dict[str, Any]) -> str:
    def interval(name: str, form: str) -> str:
        span = figures.get("intervals", {}).get(name)
        return f"  [95% over speakers: {span[0]:{form}} to {span[1]:{form}}]" if span else ""

    dropped = f"; {figures['dropped']:,} dropped for lack of a score" if figures["dropped"] else ""
    rows = [
        ("trials", f"{figures['targets']:,} target, {figures['nontargets']:,} nontarget{dropped}"),
        ("EER", f"{figures['eer']:.2%} (interpolated){interval('eer', '.2%')}"),
    ]
    for number, point in enumerate(figures["operating_points"]):
        lowest = f"{point['min_dcf']:.5f} raw, {point['min_dcf_normalised']:.4f} normalised"
        lowest += f", at threshold {point['min_dcf_threshold']:.9g}" + ("" if number else interval("min_dcf", ".5f"))
        rows += [("costs", describe_costs(point["costs"])), ("  minDCF", lowest)]
        if number == 0 and "act_dcf" in figures:
            actual = f"{figures['act_dcf']:.5f} raw, {figures['act_dcf_normalised']:.4f} normalised"
            rows.append(("  actDCF", f"{actual}, at threshold {figures['threshold']:.9g}"))
        rows.append(("  Bayes DCF*", f"{point['bayes_dcf']:.5f} raw, at threshold {point['bayes_threshold']:.4f}"))
    rows.append(("Cllr*", f"{figures['cllr']:.4f} bits (minCllr {figures['min_cllr']:.4f})"))
    for name, own in figures["conditions"].items():
        rates = f"EER {own['eer']:.2%}, minDCF {own['min_dcf']:.5f} raw" if "eer" in own else "no figures"
        rows.append((name, f"{rates} ({own['targets']:,} target, {own['nontargets']:,} nontarget)"))
    for name, paired in figures.get("comparison", {}).items():
        label, form = ("EER", "+.2%") if name == "eer" else ("minDCF", "+.5f")
        low, high = paired["interval"]
        text = f"{paired['difference']:{form}} from the other system  [95%: {low:{form}} to {high:{form}}]"
        rows.append((f"paired {label}", f"{text}; lower in {paired['lower_share']:.0%} of resamplings"))
    lines = [f"{label:<13} {text}" for label, text in rows]
    return "\n".join([*lines, "* meaningful only for scores calibrated as log-likelihood ratios"])


def describe_verdict(verdict: dict[str, Any]) -> str:
    llr = verdict["llr"]
    odds = f"{math.exp(abs(llr)):,.1f} times" if abs(llr) < math.log(1e4) else "over 10,000 times"
    leaning = f"{odds} likelier if the speakers {'are the same' if llr > 0 else 'differ'}"
    answers = {"accept": "same speaker", "reject": "not shown to be the same", "unsure": "cannot tell"}
    return "\n".join(
        [
            f"decision   {answers[verdict['decision']]} ({verdict['decision']})",
            f"LLR        {llr:+z.2f}: {leaning if abs(llr) >= 0.05 else 'no evidence either way'}",
            f"threshold  {verdict['threshold']:+.2f}, for costs {describe_costs(verdict['costs'])}",
            f"speech     {verdict['enrolment_seconds']:.1f} s enrolled, {verdict['test_seconds']:.1f} s tested",
            *(f"{name:<10} {verdict[name]}" for name in ("reason", "caveat") if verdict[name]),
        ]
    )


def describe_rates(rates: dict[str, Any]) -> str:
    """The result of `spkv calibrate`."""

    def rate(name: str, pairs: str) -> str:
        if not (own := rates[name]):
            return "not measured: too few speakers" + " have two sessions" * (name == "misses")
        return f"{own['rate']:.2%} of {own['trials']:,} {pairs}; likely under {own['upper']:.1%} for other speakers"

    return "\n".join(
        [
            f"speakers       {rates['speakers']:,}, of whom {rates['repeated']:,} have two or more sessions",
            f"threshold      {rates['threshold']:+.2f}, for costs {describe_costs(rates['costs'])}",
            f"misses         {rate('misses', 'true pairs')}",
            f"false accepts  {rate('false_accepts', 'pairs of strangers')}",
            "Rates are cross-validated by speaker, on whole recordings. An unsure answer counts as a rejection.",
        ]
    )
