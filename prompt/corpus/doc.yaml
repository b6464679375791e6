# A company's operations review. gen_corpus.go explains the fields.
# Any edit changes the prompts of every seed, and so the work that saved runs did.
head: "\n\n# Operations review\n\nDraft."
tail: "\n\nSummarise this report in detail."
keywords: [cost, risk, plan, data, team, site, goal, rate, loss, debt, fund, unit, load, rule, task, term, test, time,
  user, work, year, sale, bill, deal]
templates:
  - "\n\n## {topic} in {site}\n\nThis section covers the {system} and the {n} changes that the {team} team made after
    {cause}."
  - "\n\n## {topic}: findings\n\nReviewers spent {n} days in {site} with the {team} group, looking at {measure} and
    the {system}."
  - "\n\n## {topic} outlook\n\nWe expect {measure} in {site} to move by {n} percent before {month}, barring {cause}."
  - "\n\n## {topic} risks\n\nThe main exposure in {site} is the {system}, which {n} people in {team} rely on to track
    {measure}."
  - "\n\nAgreed actions:\n\n- ask {team} to {act} the {system} by {month};\n- report on {measure} in {site} every {n}
    days.\n\nBoth are funded from the {team} budget for {site}, which has {n} percent left after {cause} in {month}."
  - "\n\n| Site | Measure | Change |\n|---|---|---|\n| {site} | {measure} | up {n}% |\n| {site} | {measure} | down
    {n}% |\n\nThese figures come from the {system} in {site} and were checked by {team} on {n} {month}."
  - "\n\nIn {month}, {measure} in {site} rose by {n} percent, mostly because of {cause}."
  - "\n\nTwo options were considered for {site}: to {act} the {system} at once, or to wait {n} weeks for the {team}
    review."
  - "\n\nAn incident on {n} {month} stopped the {system} in {site} for {n} minutes."
  - "\n\nInterviews with {n} members of the {team} staff in {site} point to {cause} as the reason for changes in
    {measure}."
  - " The {team} team proposes to {act} the {system} in {site} within {n} weeks."
  - " Compared with {site}, the {site} office cut {measure} by {n} percent despite {cause}."
  - " Auditors found {n} gaps in the records of the {system} in {site}, and traced {n} of them to {cause}."
  - " Unless {team} can {act} the {system}, {measure} will miss its target by {n} percent."
  - " A pilot in {site} suggests that {measure} could improve by {n} percent if {team} shared the {system}."
  - " Managers in {site} disagree, citing {cause} and a swing of {n} percent in {measure} since {month}."
  - " It would cost about {n} thousand euros to {act} the {system} in {site}, according to {team}."
  - " Responsibility for the {system} in {site} passes from {team} to {team} in {month}."
  - " After {cause}, the {team} department needed {n} days to bring {measure} in {site} back to normal."
  - " No link was found between {measure} and {measure} in the {n} samples that {team} took in {site}."
  - " Customers in {site} raised {n} complaints about the {system}, which {team} attributes to {cause}."
  - " The board asked {team} for a plan to {act} the {system} without affecting {measure} in {site}."
  - " Data on {measure} for {month} is incomplete, as the {system} in {site} lost {n} days of history."
  - " Savings of {n} percent on {measure} paid for {n} new posts in {team} at {site}."
  - " One vendor offered to {act} the {system} in {n} days, but {team} rejected the terms after {cause}."
  - " Progress in {site} is slower than planned, with {n} tasks on the {system} still waiting for {team} since
    {month}."
  - " We recommend that {site} adopt the method by which {team} in {site} reduced {measure} over {n} months."
  - " The estimate for {measure} assumes that the {system} in {site} lasts another {n} months and ignores {cause}."
  - " Training for {n} {team} employees starts in {month}, so that {site} can run the {system} alone."
  - " Last year the gap in {measure} between {site} and {site} was {n} percent; it is now {n} percent."
  - " Insurers want {team} to {act} the {system} in {site} within {n} days, given {cause}."
  - " A survey in {month} showed that {n} percent of {team} staff in {site} avoid the {system}."
words:
  act: [replace, inspect, extend, simplify, monitor, relocate, automate, retire, insure, document, upgrade, outsource,
    redesign, test, consolidate, certify, rebuild, standardise]
  cause: [a late shipment, new regulations, seasonal demand, a faulty sensor, staff shortages, a price increase,
    an expired contract, poor documentation, a software upgrade, heavy rain, duplicate records, a supplier merger,
    manual data entry, currency movements, a building move, unclear ownership, a product recall, ageing equipment,
    a rail strike, shorter lead times]
  measure: [delivery time, unit cost, staff turnover, energy use, order volume, repair spending, overtime,
    stock accuracy, call volume, unplanned downtime, customer retention, water consumption, gross margin,
    waiting time, scrap, freight expense, absence, invoice lag, storage demand, throughput, warranty cost,
    forecast error, fuel use, renewal income, ticket backlog, floor space]
  month: [January, February, March, April, May, June, July, August, September, October, November, December]
  n: [3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16, 17, 18, 19, 21, 22, 23, 24, 26, 27, 28, 31, 32, 34, 36, 38, 41, 43,
    45, 47, 52, 56, 61, 64, 68, 72, 75, 83]
  site: [Lisbon, Osaka, Denver, Nairobi, Leeds, Porto, Austin, Hamburg, Toronto, Lyon, Perth, Dublin, Seoul, Madrid,
    Boston, Oslo, Mumbai, Santiago, Vienna, Glasgow, Milan, Cairo, Warsaw, Lima, Zurich, Manila, Helsinki, Prague,
    Houston, Auckland]
  system: [billing service, cooling plant, booking portal, sorting line, data warehouse, vehicle fleet,
    payment gateway, help desk, backup network, inventory database, loading dock, mobile app, access system,
    packing robot, supplier catalogue, test laboratory, scheduling tool, document archive, phone exchange,
    label printer, search index, power supply, returns process, fraud filter]
  team: [finance, support, platform, logistics, legal, purchasing, security, research, sales, warehouse, design,
    audit, network, quality, planning, payroll, facilities, marketing, analytics, transport, field, safety, training,
    billing, export, retail, product, engineering]
  topic: [Capacity, Staffing, Procurement, Reliability, Compliance, Budget, Security, Logistics, Training, Quality,
    Maintenance, Forecasting]
