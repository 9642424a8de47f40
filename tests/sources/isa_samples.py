"""Small files in WebIsADb's format."""

import csv
import io
import json
import tarfile

HEADER = b"_id,instance,class,frequency,pidspread,pldspread,modifications\n"


def modification(frequency=1.0, pids="p1;", **fields):
    blank = dict.fromkeys(("ipremod", "ipostmod", "cpremod", "cpostmod"), "")
    return {"_id": {"$numberLong": "7"}, **blank, "frequency": frequency, "pids": pids, "plds": "a.org;", **fields}


def dump_row(instance, class_, *modifications, separators=(",", ":"), ensure_ascii=True):
    text = io.StringIO()
    array = json.dumps(modifications or [modification()], separators=separators, ensure_ascii=ensure_ascii)
    csv.writer(text, lineterminator="\n").writerow([1, instance, class_, 1, 1, 1, array])
    return text.getvalue().encode()


def tar_of(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()
