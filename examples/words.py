"""Train word vectors on a simulated corpus, and ask an analogy."""

from pathlib import Path

import graphembed as ge

words = ge.embed_words(Path(__file__).parent.parent / "datasets" / "sentences.txt", seed=0)
print("man is to king as woman is to", words.analogy("man", "king", "woman", k=1)[0][0])
