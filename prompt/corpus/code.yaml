# A Python module, followed by the task. gen_corpus.go explains the fields.
# Any edit changes the prompts of every seed, and so the work that saved runs did.
head: "\n\n# service.py\n"
tail: "Write a thread-safe LRU cache class in Python with get, put and delete, a size limit, a time to live per entry
  and an eviction callback. Keep every operation O(1), use type hints, add pytest tests, and explain the design."
keywords: [list, dict, file, path, node, tree, hash, lock, pool, task, test, type, byte, char, code, data, sort, read,
  load, save, port, host, user, time]
templates:
  - |+
    def group_{noun}_by_{field}(rows):
        groups = defaultdict(list)
        for row in rows:
            groups[row.{field}].append(row)
        return dict(groups)


  - |+
    def fetch_{state}_{noun}(client, key):
        reply = client.get(f"/{noun}/" + key, timeout={n})
        reply.raise_for_status()
        return reply.json()


  - |+
    def retry_{noun}_{field}(call, attempts={n}):
        for attempt in range(attempts):
            with suppress(TimeoutError):
                return call()
            time.sleep(min(2**attempt, {n}))


  - |+
    def validate_{noun}_{field}(value):
        if not 0 < len(value) <= {n}:
            raise ValueError("bad length for {state} {noun}")


  - |+
    def top_{state}_{noun}(items, limit={n}):
        return heapq.nlargest(limit, items, key=lambda item: item.{field})


  - |+
    async def publish_{noun}_{field}(queue, payload):
        await queue.put(("{state}", payload))
        metrics.increment("{noun}.sent")


  - |+
    def count_{state}_{noun}(db):
        query = "SELECT count(*) FROM {noun} WHERE {field} > ?"
        return db.execute(query, [{n}]).fetchone()[0]


  - |+
    def batch_{noun}_{field}(values, size={n}):
        for start in range(0, len(values), size):
            yield values[start : start + size]


  - |+
    def load_{state}_{noun}(path):
        with open(path, encoding="utf-8") as stream:
            return [json.loads(line)["{field}"] for line in stream]


  - |+
    def merge_{noun}_{field}(old, new):
        """Prefer the new {field} unless the {noun} is {state}."""
        return old if new.frozen else replace(old, **vars(new))


  - |+
    def mean_{noun}_{field}(samples):
        values = [s.{field} for s in samples if s.is_{state}]
        return sum(values) / len(values) if values else None


  - |+
    def purge_{state}_{noun}(store, now):
        cutoff = now - timedelta(days={n})
        removed = store.delete_before(cutoff)
        log.info("purged %d {noun} records", removed)


  - |+
    def test_{noun}_keeps_{field}(factory):
        saved = factory.create("{state}", {field}={n})
        assert factory.reload(saved.id) == saved


  - |+
    def hash_{noun}_{field}(text):
        digest = hashlib.sha256(text.strip().encode())
        return "{state}-" + digest.hexdigest()[:{n}]


  - |+
    def walk_{state}_{noun}(root):
        stack = [root]
        while stack:
            node = stack.pop()
            yield node.{field}
            stack.extend(node.children)


  - |+
    def can_edit_{noun}_{field}(actor, target):
        # Only an admin may touch a {noun} that is {state}.
        return actor.is_admin or actor.{field} == target.{field}


  - |+
    def export_{state}_{noun}(records, out):
        writer = csv.writer(out)
        writer.writerow(["{field}", "{field}"])
        writer.writerows(records)


  - |+
    def parse_{noun}_{field}(raw):
        match = re.fullmatch(r"{noun}-(\d+)", raw)
        return int(match[1]) if match else {n}


  - |+
    def update_{noun}_{field}(state, delta):
        with state.lock:
            state.{field} = max(0, min(state.total + delta, {n}))
            state.changed.notify_all()


  - |+
    def unique_{state}_{noun}(entries):
        seen = dict()
        for entry in entries:
            seen.setdefault(entry.{field}, entry)
        return list(seen.values())


  - |+
    def configure_{noun}_{field}(parser):
        parser.add_argument("--{field}", type=int, default={n})
        parser.add_argument("--{state}", action="store_true")


  - |+
    def find_{noun}_by_{field}(index, wanted):
        at = bisect.bisect_left(index, wanted)
        if at == len(index):
            raise KeyError("no {state} {noun}")
        return index[at]


words:
  field: [status, owner, region, priority, amount, name, version, source, category, score, weight, label, currency,
    deadline, size, email, level, parent, price, rank, title, zone, count, origin]
  n: [2, 3, 5, 8, 10, 12, 15, 16, 20, 24, 25, 30, 32, 45, 50, 60, 64, 90, 100, 120, 128, 200, 250, 256, 300, 500]
  noun: [order, invoice, user, session, ticket, report, payment, account, device, message, shipment, product, review,
    token, job, event, customer, asset, route, policy, upload, comment, license, project, vendor, coupon, sensor,
    folder, member, booking, refund, channel]
  state: [active, pending, stale, archived, failed, draft, locked, expired, shared, hidden, urgent, queued, verified,
    remote, local, recent]
