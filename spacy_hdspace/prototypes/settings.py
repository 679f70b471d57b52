"""The settings that determine how a classifier is trained."""

from dataclasses import dataclass, replace
from enum import StrEnum

from .. import defaults
from ..validation import check_choice, check_flags, check_int, check_number, describe_differences

_FORMAT_1_DEFAULT_COST = 3.0


class Method(StrEnum):
    """The values of the `method` setting."""

    SVM = "refined"
    CENTROID = "centroid"


@dataclass(frozen=True)
class ClassifierSettings:
    """Validated training settings. Error messages use the names that the config has.

    method (str): "refined" for a one-vs-rest SVM, or "centroid".
    multi_label (bool): Whether an example can have several labels.
    svm_cost (float | str): The SVM parameter C, or "auto"; `cost` in the config.
    use_idf (bool | str): Whether to apply IDF weighting, or "auto"; `rarity` in the config.
    threads (int): The number of solver threads; 0 uses all available CPUs.
    class_balance (float | None): How strongly the SVM favours rare labels, in [0, 1]. None in a
        model from format 1, which was trained without it and accepts any value in the config.
    RAISES (ValueError): If a setting is out of range.
    """

    method: str = defaults.METHOD
    multi_label: bool = False
    svm_cost: float | str = defaults.SVM_COST
    use_idf: bool | str = defaults.USE_IDF
    threads: int = 0
    class_balance: float | None = defaults.CLASS_BALANCE

    def __post_init__(self) -> None:
        check_choice("method", self.method, [method.value for method in Method])
        check_flags(multi_label=self.multi_label)
        if self.svm_cost != "auto":
            check_number('cost, unless it is "auto",', self.svm_cost, 0.001, 1000)
        check_choice("rarity", self.use_idf, ("auto", True, False))
        check_int("threads", self.threads, 0, 1024)
        if self.class_balance is not None:
            check_number("class_balance", self.class_balance, 0, 1)

    def to_dict(self) -> dict[str, str | bool | float | None]:
        """Return the settings that the prototypes depend on.

        RETURNS (dict[str, str | bool | float | None]): The values by their names in the config.
        """
        return {
            "method": self.method,
            "multi_label": self.multi_label,
            "cost": self.svm_cost,
            "rarity": self.use_idf,
            "class_balance": self.class_balance,
        }

    def describe_differences(self, other: ClassifierSettings) -> str:
        """Describe the settings that make `other` incompatible, for an error message.

        other (ClassifierSettings): The settings to compare with these.
        RETURNS (str): The differences, or "" if there are none.
        """
        if None in (self.class_balance, other.class_balance):
            other = replace(other, class_balance=self.class_balance)
            if {self.svm_cost, other.svm_cost} == {_FORMAT_1_DEFAULT_COST, "auto"}:
                other = replace(other, svm_cost=self.svm_cost)
        return describe_differences(self.to_dict(), other.to_dict())
