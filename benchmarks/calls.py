"""Reading, walking, refining, updating and starting up, each beside its fastest peer, on simulated inputs."""

from pairings import HEADER, OURS, beside, compare

# Sentences of 20 words, all from one of 20 topics. A word's topic is its number modulo 20.
TEXT = """
import numpy as np
rng = np.random.default_rng(0)
def sentences(tokens, words):
    ranks = (words // 20) ** rng.random((tokens // 20, 20)) - 1
    numbers = 20 * ranks.astype(int) + rng.integers(20, size=(len(ranks), 1))
    return [[f"w{word}" for word in row] for row in numbers.tolist()]
listed, text = sentences(size, size // 50), str(work / "calls-text.txt")
open(text, "w").write("".join(" ".join(sentence) + "\\n" for sentence in listed))
"""
GRAPHEMBED = "import graphembed as ge\n"
GENSIM = """
from gensim.models import Word2Vec
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence
def counted(**source):
    model = Word2Vec(vector_size=1, sg=1, workers=workers)
    model.build_vocab(**source)
    return model.wv
def phrased():
    corpus = LineSentence(text)
    for _ in range(2):
        corpus = list(Phrases(corpus, threshold=100).freeze()[corpus])
    return counted(corpus_iterable=corpus)
"""
TEXTS = {
    "`read_text`": {OURS: "ge.read_text(text) => len(it.keys)", "gensim": "counted(corpus_file=text) => len(it)"},
    "`read_text`, lists": {
        OURS: "ge.read_text(listed) => len(it.keys)",
        "gensim": "counted(corpus_iterable=listed) => len(it)",
    },
    "`read_text`, phrases": {OURS: "ge.read_text(text, phrases=True, phrase_threshold=100)", "gensim": "phrased()"},
    "`path_walks`": {OURS: "ge.path_walks(listed)", "gensim": "counted(corpus_iterable=listed)"},
}

LOGS = """
import numpy as np, pandas as pd, scipy.sparse as sp
rng, log, labels = np.random.default_rng(0), str(work / "calls-log.csv"), str(work / "calls-labels.csv")
names = lambda prefix, count: np.array([f"{prefix}{number}" for number in range(count)], object)
users, items = names("u", size // 20), names("i", size // 50)
times = 1_700_000_000 + rng.integers(20_000, size=size)
pd.DataFrame({"user": rng.choice(users, size), "item": rng.choice(items, size), "time": times}).to_csv(log, index=False)
pd.DataFrame({"node": names("n", size), "label": rng.choice(names("c", 10), size)}).to_csv(labels, index=False)
"""
PANDAS = """
def coded():
    frame = pd.read_csv(log, engine="pyarrow")
    return pd.factorize(frame["user"])[0], pd.factorize(frame["item"])[0], frame["time"].to_numpy()
def graph(user, item, _):
    matrix = sp.csr_array((np.ones(size, np.float32), (user, item)))
    return sp.block_array([[None, matrix], [matrix.T, None]], format="csr")
def sessions():
    user, item, time = coded()
    order = np.lexsort((time, user))
    return item[order], np.flatnonzero((np.diff(user[order]) != 0) | (np.diff(time[order]) > 1800)) + 1
events = coded()
"""
TABLES = {
    "`read_labels`": {OURS: "ge.read_labels(labels)", "pandas": "pd.read_csv(labels, engine='pyarrow')"},
    "`read_interactions`": {OURS: "ge.read_interactions(log)", "pandas": "coded()"},
    "`interaction_graph`": {OURS: "ge.interaction_graph(events)", "pandas": "graph(*events)"},
    "`read_sessions`": {OURS: "ge.read_sessions(log)", "pandas": "sessions()"},
}

# Ten groups, with seven in ten edges inside one. The vectors say a little about the groups.
GRAPH = """
import numpy as np, scipy.sparse as sp
rng, edges, out = np.random.default_rng(0), str(work / "calls-edges.tsv"), str(work / "calls-walks.txt")
sources = np.arange(10 * size) % size
targets = np.where(rng.random(len(sources)) < 0.7, sources % 10, rng.integers(10, size=len(sources)))
targets += 10 * rng.integers(size // 10, size=len(sources))
open(edges, "w").write("".join(f"n{a}\\tn{b}\\n" for a, b in zip(sources.tolist(), targets.tolist())))
links = sp.csr_array((np.ones(len(sources), np.float32), (sources, targets)), (size, size))
links = (links + links.T).sign()
vectors = rng.standard_normal((size, 128), np.float32)
vectors += 0.05 * rng.standard_normal((10, 128))[np.arange(size) % 10]
def accuracy(table):
    centres = table[: size // 2].reshape(-1, 10, 128).mean(axis=0)
    return float(np.mean((table[size // 2 :] @ centres.T).argmax(axis=1) == np.arange(size // 2) % 10))
"""
OUR_GRAPH = """
from graphembed.recipes.refinement import refine
from graphembed.formats.sequences import write_sequences
graph = ge.read_graph(links)
def refined(table):
    refine(table, graph, workers)
    return table
"""
PRONE = """
from scipy.special import iv
def prone(table, order=10, mu=0.2, theta=0.5):
    loops = links + sp.eye_array(size, dtype=np.float32)
    shifted = sp.eye_array(size, dtype=np.float32) * (1 - mu) - sp.diags_array(1 / loops.sum(axis=1)) @ loops
    before, term = table, 0.5 * (shifted @ (shifted @ table)) - table
    total = float(iv(0, theta)) * before - 2 * float(iv(1, theta)) * term
    for power in range(2, order):
        before, term = term, shifted @ (shifted @ term) - 2 * term - before
        total += (-1) ** power * 2 * float(iv(power, theta)) * term
    left, values, _ = np.linalg.svd(loops @ (table - total), full_matrices=False)
    left *= np.sqrt(values)
    return left / np.linalg.norm(left, axis=1, keepdims=True)
"""
FASTNODE2VEC = """
from fastnode2vec import Graph
def write_walks():
    graph = Graph([line.split() for line in open(edges)], directed=False, weighted=False, verbose=False)
    with open(out, "w") as file:
        file.writelines(" ".join(graph.generate_random_walk(80, 1, 1, node)) + "\\n" for node in range(size))
"""
GRAPHS = {
    "`walks`, one from each node, file to file": {
        OURS: "write_sequences(out, ge.random_walks(edges, num_walks=1), None, workers)",
        "fastnode2vec": "write_walks()",
    },
    "refining, beside ProNE's propagation": {
        OURS: "refined(vectors.copy()) => accuracy(it)",
        "SciPy": "prone(vectors) => accuracy(it)",
    },
}

# The new text has 40 new words, each in the place of a common word of its topic.
MORE_TEXT = """
renamed = {f"w{word}": f"w{size + word}" for word in range(40)}
more = [[renamed.get(word, word) for word in row] for row in sentences(size // 10, size // 50)]
def in_own_topic(similar):
    return float(np.mean([int(similar(f"w{size + word}")[0][0][1:]) % 20 == word % 20 for word in range(40)]))
"""
OUR_WORDS = "model = ge.embed_words(text, epochs=1, window_size=5, workers=workers)"
GENSIM_WORDS = """
from copy import deepcopy
model = Word2Vec(corpus_file=text, vector_size=128, epochs=1, sg=1, workers=workers)
def updated():
    new = deepcopy(model)
    new.build_vocab(more, update=True)
    new.train(more, total_examples=len(more), epochs=5)
    return new.wv
"""
UPDATES = {
    "`update` with a tenth more text, 5 epochs": {
        OURS: "ge.update(model, more, epochs=5, workers=workers) => in_own_topic(it.similar)",
        "gensim": "updated() => in_own_topic(it.most_similar)",
    },
}


def run(bench):
    compare(
        bench,
        "Reading text, and the words kept",
        "tokens",
        [10_000, 1_000_000],
        {None: TEXT, OURS: GRAPHEMBED, "gensim": GENSIM},
        TEXTS,
    )
    setups = {None: LOGS, OURS: GRAPHEMBED + "events = ge.read_interactions(log)", "pandas": PANDAS}
    compare(bench, "Reading labels and logs", "rows", [1000, 1_000_000], setups, TABLES)
    setups = {None: GRAPH, OURS: GRAPHEMBED + OUR_GRAPH, "SciPy": PRONE, "fastnode2vec": FASTNODE2VEC}
    compare(
        bench,
        "Writing walks, and refining vectors with the accuracy that it gives",
        "nodes",
        [1000, 50_000],
        setups,
        GRAPHS,
    )
    setups = {None: TEXT + MORE_TEXT, OURS: GRAPHEMBED + OUR_WORDS, "gensim": GENSIM + GENSIM_WORDS}
    compare(
        bench,
        "Updating, and the share of new words that land in their topic",
        "tokens",
        [50_000, 1_000_000],
        setups,
        UPDATES,
    )
    bench.table("Small jobs from start to exit, best of 3", HEADER[:6], small_jobs(bench))
    for path in bench.work.glob("calls-*"):
        path.unlink()


def small_jobs(bench):
    text, log, words, shop, out, fitted = (
        bench.work / f"calls-{name}" for name in ("few.txt", "few.csv", "words.bin", "shop.arrow", "out.vec", "als.npz")
    )
    text.write_text("".join(f"w{line % 7} w{line % 11} w{line % 13}\n" for line in range(100)))
    log.write_text("user,item\n" + "".join(f"{line % 7},{line % 29}\n" for line in range(100)))
    keyed = "from gensim.models import KeyedVectors"
    keyed += f"; model = KeyedVectors.load_word2vec_format({str(words)!r}, binary=True)"
    trained = f"from gensim.models import Word2Vec; model = Word2Vec(corpus_file={str(text)!r}, sg=1).wv"
    als = "import numpy as np, scipy.sparse as sp; from implicit.cpu.als import AlternatingLeastSquares as ALS"
    als += f"; seen = sp.csr_matrix((np.ones(100), np.loadtxt({str(log)!r}, int, delimiter=',', skiprows=1).T))"
    for command, peer, code in [
        (["words", text, "-o", words], "gensim", f"{trained}; model.save_word2vec_format({str(out)!r})"),
        (["similar", words, "w1"], "gensim", f"{keyed}; print(model.most_similar('w1'))"),
        (["analogy", words, "w1", "w2", "w3"], "gensim", f"{keyed}; print(model.most_similar(['w2', 'w3'], ['w1']))"),
        (["info", words], "gensim", f"{keyed}; print(model)"),
        (["export", words, "-o", out], "gensim", f"{keyed}; model.save_word2vec_format({str(out)!r})"),
        (["items", log, "-o", shop], "implicit", f"{als}; model = ALS(); model.fit(seen); model.save({str(fitted)!r})"),
        (["recommend", shop, "1"], "implicit", f"{als}; print(ALS.load({str(fitted)!r}).recommend(1, seen[1]))"),
    ]:
        ours = min(bench.graphembed(*command)[0] for _ in range(3))
        theirs = min(bench.process(bench.python(peer), "-c", code)[0] for _ in range(3))
        yield f"`{command[0]}`", "100 lines", *beside((ours, ""), {peer: (theirs, "")})[:4]
