"""Validation of conversations, and their conversion to parallel lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..pipeline.texts import Text, check_iterable, validate_text
from ..validation import normalize_name


@dataclass
class Utterances:
    """Utterances as parallel lists. `previous_speakers` has None where a conversation starts."""

    max_length: int
    has_acts: bool
    speakers: list[str] = field(default_factory=list)
    previous_speakers: list[str | None] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    acts: list[str] = field(default_factory=list)

    def add_conversation(
        self, name: str, utterances: Iterable[Sequence], previous_speaker: str | None = None
    ) -> None:
        """Validate and append utterances. `name` is their argument's name in error messages."""
        check_iterable(name, utterances)
        fields = ("speaker", "text", "act") if self.has_acts else ("speaker", "text")
        for row, utterance in enumerate(utterances):
            if not isinstance(utterance, list | tuple) or len(utterance) != len(fields):
                raise TypeError(
                    f"{name}[{row}] must be ({', '.join(fields)}), got {utterance!r:.100}."
                )
            speaker = normalize_name(f"The speaker of {name}[{row}]", utterance[0])
            try:
                self.texts.append(validate_text(utterance[1], row, self.max_length))
            except (TypeError, ValueError) as error:
                raise type(error)(f"In {name}: {error}") from None
            if self.has_acts:
                self.acts.append(normalize_name(f"The act of {name}[{row}]", utterance[2]))
            self.speakers.append(speaker)
            self.previous_speakers.append(previous_speaker)
            previous_speaker = speaker
