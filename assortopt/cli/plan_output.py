"""What `assortopt solve` prints: a plan as an object for JSON, and that object as text."""

import os
from typing import TYPE_CHECKING, Any, NoReturn

import click

if TYPE_CHECKING:
    from assortopt.planning.result import Plan
    from assortopt.planning.stores import Plans
    from oracles.solution import Solution

Answer = dict[str, Any]


def solution_object(solution: "Solution") -> Answer:
    labels: Any = solution.labels
    offer = {"items": labels}
    if hasattr(solution.problem, "prices"):
        offer = {"items": [item for item, _ in labels], "prices": [price for _, price in labels]}
    names = "revenue", "profit", "bound", "status", "solved_by", "repaired", "no_purchase"
    if solution.problem.slots is not None:
        offer["slots"] = (solution.ranking.argsort() + 1).tolist()
    fields = {name: getattr(solution, name) for name in names}
    return offer | fields | {"probabilities": solution.probabilities.tolist()}


def plan_object(plan: "Plan", with_rule_costs: bool) -> Answer:
    answer = solution_object(plan.solution)
    if "name" in plan.catalog.table:
        answer["names"] = plan.catalog.names(plan.demand.rows[plan.solution.items])
    if plan.uplift_interval is not None:
        names = "uplift", "uplift_interval", "optimism", "against", "current_breaks_limits"
        answer |= {name: getattr(plan, name) for name in names}
    if plan.share_cases:
        answer["share_cases"] = [case._asdict() for case in plan.share_cases]
    if plan.notes:
        answer["notes"] = plan.notes
    if plan.price_note:
        answer |= {"left_out": plan.left_out, "price_note": plan.price_note}
    if with_rule_costs:
        answer |= {"rule_costs": plan.rule_costs, "unproved_rule_costs": plan.rule_costs.unproved}
    return answer


def plans_object(plans: "Plans", with_rule_costs: bool) -> Answer:
    summary = plans.summary().reset_index().astype(object)
    return {
        "summary": summary.where(summary.notna(), None).to_dict("records"),
        "plans": {str(store): plan_object(plan, with_rule_costs) for store, plan in plans.items()},
        "failures": {str(store): reason for store, reason in plans.failures.items()},
    }


def as_text(answer: Answer, solution: "Solution") -> str:
    size, status = len(solution.items), solution.status + ", after asking the solver again" * solution.repaired
    if solution.status != "optimal" or solution.gap > 1e-9:
        status += f"; no set earns over {solution.bound:.6g}"
    profit = "" if solution.problem.fixed_costs is None else f", and {solution.profit:.6g} after fixed costs"
    parts = [
        _offer_table(answer, solution),
        f"Offer {size} item{'s' * (size != 1)}. Expected revenue per visit: {solution.revenue:.6g}{profit} ({status}).",
    ]
    if "uplift" in answer:
        (low, high), optimism = answer["uplift_interval"], answer["optimism"]
        parts[-1] += (
            f"\nAgainst the {answer['against']}: {answer['uplift']:+.4g} (95% interval {low:+.4g} to {high:+.4g})."
        )
        if answer["current_breaks_limits"]:
            parts[-1] += f"\nThe {answer['against']} does not meet the limits that the plan must."
        if optimism is None:
            parts[-1] += "\nThere was no time to allow for the set having been picked on the same data."
        elif optimism:
            parts[-1] += f"\nThe interval takes off {optimism:.2g}, as the set was picked on the same data."
    if "share_cases" in answer:
        parts.append(_share_table(answer["share_cases"]))
    parts += answer.get("notes", [])
    if "rule_costs" in answer:
        parts += rule_tables(answer)
    return "\n\n".join(parts)


def rule_tables(answer: Answer) -> list[str]:
    """A table of the rules' costs, if there are rules."""
    costs = answer["rule_costs"]
    gains = {rule: f"{cost:.6g}" for rule, cost in costs.items()}
    gains |= {rule: f"not proved: {low:.6g} to {high:.6g}" for rule, (low, high) in costs.unproved.items()}
    return [as_table({"rule": list(gains), "gain without it": list(gains.values())})] if costs else []


def _offer_table(answer: Answer, solution: "Solution") -> str:
    earnings = solution.probabilities * solution.problem.revenues[solution.items]
    columns = {"item": [*answer["items"], "(no purchase)"]}
    if "names" in answer:
        columns["name"] = answer["names"]
    if "prices" in answer:
        columns["price"] = [f"{price:.12g}" for price in answer["prices"]]
    if "slots" in answer:
        columns["slot"] = list(map(str, answer["slots"]))
    columns["purchase probability"] = [f"{chance:.2%}" for chance in [*answer["probabilities"], solution.no_purchase]]
    columns["share of revenue"] = [f"{earned / solution.revenue:.1%}" for earned in earnings if solution.revenue]
    return as_table(columns)


def _share_table(cases: list[Answer]) -> str:
    def change(case: Answer, name: str) -> str:
        base = case["current_profit"]
        return f"{case[name]:+.4g}" + (f" ({case[name] / base:+.1%})" if base > 0 else "")

    def best_set(case: Answer) -> str:
        adds, drops = len(case["adds"]), len(case["drops"])
        return (f"{adds} in, {drops} out" if adds or drops else "the same") + " (not proved)" * (not case["is_proved"])

    return as_table(
        {
            "if the market share is": [f"{case['market_share']:.1%}" for case in cases],
            "this set's uplift": [change(case, "uplift") for case in cases],
            "the best set's": [change(case, "best_uplift") for case in cases],
            "the best set": list(map(best_set, cases)),
        }
    )


def stop_with(best: str) -> NoReturn:
    """End a command that was interrupted, with the best answer that it had."""
    click.echo("\nStopped. This is the best set so far.", err=True)
    click.echo(best)
    os._exit(130)  # a solver may still be running on another thread, which a normal exit would crash


def as_table(columns: dict[str, list[str]]) -> str:
    from tabulate import tabulate

    sides = ["left" if not at or title == "name" else "right" for at, title in enumerate(columns)]
    return tabulate(columns, headers="keys", colalign=sides, disable_numparse=True)
