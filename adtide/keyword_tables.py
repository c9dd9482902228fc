"""What `adtide evaluate` prints about keyword suggestion."""

from adtide.output import note, print_table
from streams.evaluation.keywords import RELEVANT_ABOVE, KeywordEvaluation


def print_keyword_evaluation(result: KeywordEvaluation) -> None:
    print_table(["Seed", "Relevant queries"], result.seeds.items(), title=f"Of {result.queries:,} queries")
    print_table(
        ["Method", "Suggested", "Precision", "Recall", "F1", "Milliseconds a seed"],
        [[m.method, m.suggested, m.precision, m.recall, m.f1, round(m.milliseconds)] for m in result.methods],
        title="The keyword paper's Table 3",
    )
    note(
        f"A query is relevant if it holds the seed and has more than {RELEVANT_ABOVE} searches. A mere filter meets "
        "that in full, so the table says little about what is worth a bid."
    )
    note(
        f"gibbs and lightlda are the paper's methods. adtide first learnt the log, in {result.learning_seconds:.1f} s. "
        "Only its expansions count here, and it leaves out short queries and near-duplicates on purpose."
    )
    if result.precision_at_10:
        title = f"Related terms of {result.rival_seeds:,} rivals"
        print_table(["Method", "Precision@10"], result.precision_at_10.items(), title=title)
    else:
        note("Give --rivals FILE to judge the related terms as well.")
