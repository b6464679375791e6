package prompt

const codeTask = "Write a thread-safe LRU cache class in Python with get, put and delete, a size limit, " +
	"a time to live per entry and an eviction callback. Keep every operation O(1), use type hints, " +
	"add pytest tests, and explain the design."

// source is a Python module, followed by the task.
var source = corpus{
	head:     "\n\n# service.py\n",
	tail:     codeTask,
	keywords: "list dict file path node tree hash lock pool task test type byte char code data sort read load save port host user time",
	decks: map[string]string{
		"noun": "order|invoice|user|session|ticket|report|payment|account|device|message|shipment|product|review|token|job|event|" +
			"customer|asset|route|policy|upload|comment|license|project|vendor|coupon|sensor|folder|member|booking|refund|channel",
		"field": "status|owner|region|priority|amount|name|version|source|category|score|weight|label|currency|deadline|size|email|" +
			"level|parent|price|rank|title|zone|count|origin",
		"state": "active|pending|stale|archived|failed|draft|locked|expired|shared|hidden|urgent|queued|verified|remote|local|recent",
		"n":     "2|3|5|8|10|12|15|16|20|24|25|30|32|45|50|60|64|90|100|120|128|200|250|256|300|500",
	},
	templates: []string{
		"def group_{noun}_by_{field}(rows):\n    groups = defaultdict(list)\n    for row in rows:\n        groups[row.{field}].append(row)\n    return dict(groups)\n\n\n",
		"def fetch_{state}_{noun}(client, key):\n    reply = client.get(f\"/{noun}/\" + key, timeout={n})\n    reply.raise_for_status()\n    return reply.json()\n\n\n",
		"def retry_{noun}_{field}(call, attempts={n}):\n    for attempt in range(attempts):\n        with suppress(TimeoutError):\n            return call()\n        time.sleep(min(2**attempt, {n}))\n\n\n",
		"def validate_{noun}_{field}(value):\n    if not 0 < len(value) <= {n}:\n        raise ValueError(\"bad length for {state} {noun}\")\n\n\n",
		"def top_{state}_{noun}(items, limit={n}):\n    return heapq.nlargest(limit, items, key=lambda item: item.{field})\n\n\n",
		"async def publish_{noun}_{field}(queue, payload):\n    await queue.put((\"{state}\", payload))\n    metrics.increment(\"{noun}.sent\")\n\n\n",
		"def count_{state}_{noun}(db):\n    query = \"SELECT count(*) FROM {noun} WHERE {field} > ?\"\n    return db.execute(query, [{n}]).fetchone()[0]\n\n\n",
		"def batch_{noun}_{field}(values, size={n}):\n    for start in range(0, len(values), size):\n        yield values[start : start + size]\n\n\n",
		"def load_{state}_{noun}(path):\n    with open(path, encoding=\"utf-8\") as stream:\n        return [json.loads(line)[\"{field}\"] for line in stream]\n\n\n",
		"def merge_{noun}_{field}(old, new):\n    \"\"\"Prefer the new {field} unless the {noun} is {state}.\"\"\"\n    return old if new.frozen else replace(old, **vars(new))\n\n\n",
		"def mean_{noun}_{field}(samples):\n    values = [s.{field} for s in samples if s.is_{state}]\n    return sum(values) / len(values) if values else None\n\n\n",
		"def purge_{state}_{noun}(store, now):\n    cutoff = now - timedelta(days={n})\n    removed = store.delete_before(cutoff)\n    log.info(\"purged %d {noun} records\", removed)\n\n\n",
		"def test_{noun}_keeps_{field}(factory):\n    saved = factory.create(\"{state}\", {field}={n})\n    assert factory.reload(saved.id) == saved\n\n\n",
		"def hash_{noun}_{field}(text):\n    digest = hashlib.sha256(text.strip().encode())\n    return \"{state}-\" + digest.hexdigest()[:{n}]\n\n\n",
		"def walk_{state}_{noun}(root):\n    stack = [root]\n    while stack:\n        node = stack.pop()\n        yield node.{field}\n        stack.extend(node.children)\n\n\n",
		"def can_edit_{noun}_{field}(actor, target):\n    # Only an admin may touch a {noun} that is {state}.\n    return actor.is_admin or actor.{field} == target.{field}\n\n\n",
		"def export_{state}_{noun}(records, out):\n    writer = csv.writer(out)\n    writer.writerow([\"{field}\", \"{field}\"])\n    writer.writerows(records)\n\n\n",
		"def parse_{noun}_{field}(raw):\n    match = re.fullmatch(r\"{noun}-(\\d+)\", raw)\n    return int(match[1]) if match else {n}\n\n\n",
		"def update_{noun}_{field}(state, delta):\n    with state.lock:\n        state.{field} = max(0, min(state.total + delta, {n}))\n        state.changed.notify_all()\n\n\n",
		"def unique_{state}_{noun}(entries):\n    seen = dict()\n    for entry in entries:\n        seen.setdefault(entry.{field}, entry)\n    return list(seen.values())\n\n\n",
		"def configure_{noun}_{field}(parser):\n    parser.add_argument(\"--{field}\", type=int, default={n})\n    parser.add_argument(\"--{state}\", action=\"store_true\")\n\n\n",
		"def find_{noun}_by_{field}(index, wanted):\n    at = bisect.bisect_left(index, wanted)\n    if at == len(index):\n        raise KeyError(\"no {state} {noun}\")\n    return index[at]\n\n\n",
	},
}
