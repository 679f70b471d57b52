"""SetFit (Tunstall et al. 2022): contrastive fine-tuning, followed by logistic regression."""

from tempfile import TemporaryDirectory

lazy from datasets import Dataset
lazy from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.harness.datasets import Rows, get_labels, get_texts
from benchmarks.harness.metrics import compute_score

# The paper's number of positive and of negative pairs per example. The library's default pairs
# every two examples, which takes hours on a CPU with 150 labels.
PAIR_COUNT = 20


def measure_setfit(model_name: str, train: Rows, test: Rows, seed: int) -> float:
    """Return the test accuracy. The embedding cache must be off, since the weights change."""
    model = SetFitModel.from_pretrained(model_name, device="cpu")
    examples = Dataset.from_dict({"text": get_texts(train), "label": get_labels(train)})
    with TemporaryDirectory() as output_directory:
        arguments = TrainingArguments(
            output_dir=output_directory,
            num_iterations=PAIR_COUNT,
            seed=seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        Trainer(model=model, args=arguments, train_dataset=examples).train()
    return compute_score(list(model.predict(get_texts(test))), get_labels(test))
