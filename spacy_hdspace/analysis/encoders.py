"""Looking up the encoder that an analysis tool reads its texts with."""

from spacy.language import Language

from ..pipeline.encoder import Encoder


def get_encoder(nlp: Language, name: str) -> Encoder:
    """Return the encoder called `name`, even if it is disabled. Raises ValueError if it is none."""
    encoder = dict(nlp.components).get(name)
    if not isinstance(encoder, Encoder):
        raise ValueError(
            f"The pipeline has no encoder named {name!r}; its components are "
            f'{list(nlp.component_names)}. Add one with nlp.add_pipe("hdspace"), or set `encoder`.'
        )
    return encoder
