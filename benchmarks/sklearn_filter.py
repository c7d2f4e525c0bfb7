"""The usual Python spam filter, for speed.py to time: `email`, CountVectorizer and MultinomialNB.

python benchmarks/sklearn_filter.py train|classify MODEL HAM_MAILDIR SPAM_MAILDIR
"""

import email
import sys
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline


def text_of(path: Path) -> str:
    message = email.message_from_bytes(path.read_bytes())
    parts = (part for part in message.walk() if part.get_content_maintype() == "text")
    bodies = (part.get_payload(decode=True).decode(errors="replace") for part in parts)
    return "\n".join([str(message["subject"]), *bodies])


def main(task: str, model: str, *maildirs: str) -> None:
    ham, spam = (sorted(Path(maildir, "cur").iterdir()) for maildir in maildirs)
    texts = map(text_of, ham + spam)
    if task == "train":
        pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
        joblib.dump(pipeline.fit(texts, [0] * len(ham) + [1] * len(spam)), model)
    else:
        for path, verdict in zip(ham + spam, joblib.load(model).predict(texts), strict=True):
            print(verdict, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
