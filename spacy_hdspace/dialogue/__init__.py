"""Online dialogue act tagging with the recurrent convolutional model of the slides."""

from .tagger import ConversationState, DialogueTagger, TaggedUtterance

__all__ = ["ConversationState", "DialogueTagger", "TaggedUtterance"]
