"""The public graphs and their labels."""

PLAIN = ("blogcatalog", "ppi", "pubmed", "cora", "citeseer", "wikipedia_pos", "amazon_photo", "coauthor_cs")
EDGES = {name: f"{name}/edges.txt" for name in PLAIN} | {
    "github_musae": "github_musae/edges.csv.gz",
    "ego_facebook": "ego_facebook/facebook_combined.txt.gz",
    "gowalla_friends": "gowalla_friends/gowalla.txt.gz",
}
LABELS = {name: f"{name}/labels.txt" for name in PLAIN} | {"github_musae": "github_musae/target.csv.gz"}
