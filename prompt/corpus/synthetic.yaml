# The chronicle of a harbour town. gen_corpus.go explains the fields.
# Any edit changes the prompts of every seed, and so the work that saved runs did.
head: "\n\nContinue."
keywords: [salt, rope, wind, rain, ship, road, bell, iron, wood, fire, snow, moon, gold, lake, farm, town, king, song,
  fish, hill, door, lamp, milk, sand]
templates:
  - "\n\nIt was {name} who {did} the {look} {thing} {place} {when}."
  - "\n\nNobody expected the {trait} {role} to appear {place} {when}, least of all {name}."
  - "\n\nThe trouble began {when}, when the {role} {did} a rather {look} {thing}."
  - "\n\nAccording to {name}, the {trait} {role} had been living {place} with only one {thing}."
  - "\n\nThings changed {when}, because {name} finally told the {role} about the {look} {thing}."
  - "\n\nA crowd gathered {place} {when} to hear the {trait} {role} accuse {name}."
  - "\n\nMuch later, {name} would remember the {look} {thing} and the {trait} {role} more clearly than the war."
  - "\n\nNews travelled slowly, so {name} learned only {when} that the {role} had {did} the {thing}."
  - "\n\nThere is another version, in which the {trait} {role} {did} the {thing} {place}."
  - " {name} waited {place} while the {role} {did} the {look} {thing}."
  - " The {trait} {role} swore that the {thing} had been lying {place} {when}."
  - " Rain was falling {place} as {name} and the {role} argued over the {look} {thing}."
  - " Although {name} distrusted the {trait} {role}, they agreed to meet {place} {when}."
  - " Someone had {did} the {look} {thing} {when}, and the {role} suspected {name}."
  - " Children playing {place} saw {name} trade the {thing} for the {look} {thing}."
  - " {name} wrote to the {role} {when}, asking what the {look} {thing} might be worth."
  - " No answer came, and so the {trait} {role} {did} the {thing} without telling {name}."
  - " Smoke rose {place} {when}, which worried the {trait} {role} more than it did {name}."
  - " If the {role} had not {did} the {thing} {when}, {name} might have stayed."
  - " Even the {trait} {role} laughed when {name} turned up with the {look} {thing}."
  - " They searched {place} and then {place}, but {name} had already {did} the {thing}."
  - " What {name} wanted was the {look} {thing}, not advice from some {trait} {role}."
  - " A dog barked {place}, and the {trait} {role} quickly {did} the {look} {thing}."
  - " {name} owed the {role} money, and offered the {look} {thing} instead {when}."
  - " Music could be heard {place} {when}, where {name} was teaching the {trait} {role} to dance."
  - " For want of a better plan, {name} {did} the {thing} and slept {place} {when}."
  - " Neither {name} nor the {role} could explain why the {look} {thing} was {place}."
  - " The council sat {when} and ordered the {trait} {role} to leave the {thing} {place}."
  - " Fog hung {place}, so that {name} mistook the {trait} {role} for {name}."
  - " Having {did} the {look} {thing}, the {role} walked home with {name} {when}."
  - " Perhaps the {trait} {role} knew that {name} had {did} it {when}."
  - " Bread was scarce {when}, yet {name} fed every {trait} {role} who stopped {place}."
  - " {name} dreamed of the {look} {thing} {when} and woke up {place}, certain that {name} had called."
  - " Twice the {role} {did} the {thing}, and twice {name} put it back {place}."
  - " By the time {name} arrived {place}, the {trait} {role} had {did} the {thing}."
  - " People still say that the {look} {thing} brought luck to {name} and ruin to the {trait} {role} {when}."
  - " Without a word, {name} {did} the {look} {thing} and followed the {role} outside."
  - " Gulls circled {place} while {name} described the {look} {thing} to {name}."
  - " It seemed unfair to {name} that so {trait} a {role} should inherit the {look} {thing}."
  - " A note pinned up {place} {when} promised a reward for the {look} {thing}, and was signed by {name}."
  - " Whenever the {role} mentioned the {look} {thing}, {name} glanced at {name} and changed the subject."
  - " Lamps were lit {place} {when}, and {name} began to read aloud to the {trait} {role}."
  - " Only {name}, who had once {did} the {thing} {place}, believed the {role}."
  - " Their quarrel ended {when}, with {name} keeping the {thing} and the {role} taking the {thing}."
words:
  did: [found, mended, hid, sold, carried, examined, dropped, bought, buried, cleaned, sketched, wrapped, lost,
    weighed, noticed, claimed, repaired, guarded, abandoned, admired, measured, recognised, seized, returned,
    uncovered, delivered, damaged, fetched, pawned, rescued]
  look: [battered, heavy, faded, borrowed, cracked, narrow, dusty, painted, damp, missing, ancient, plain, stolen,
    polished, crooked, tiny, blue, scorched, precious, broken, foreign, green, unfinished, forgotten, splendid, worn,
    stained, odd, costly, spare, grey, enormous, fragile, ugly]
  name: [Marta, Jonas, Ingrid, Tomas, Amara, Felix, Noor, Henrik, Lucia, Oskar, Priya, Mateo, Greta, Idris, Clara,
    Anton, Yara, Emil, Rosa, Kenji, Edith, Pavel, Leila, Hugo, Agnes, Samir, Nora, Viktor, Helen, Diego, Ruth, Arthur,
    Mina, Simon, Alma, Peter, Sofia, Walter, Irene, Daniel]
  place: [behind the chapel, near the old bridge, at the market, under the pier, beside the canal, in the orchard,
    outside the station, on the north road, in the cellar, by the lighthouse, across the square, at the mill,
    along the sea wall, inside the boathouse, above the bakery, beyond the marsh, in the schoolyard,
    at the customs house, on the ferry, below the cliffs, near the quarry, in the attic, by the town gate,
    on the island, at the crossroads, behind the theatre, in the vineyard, beside the well, under the chestnut trees,
    at the inn, on the hospital steps, in the churchyard, down by the river, outside the bank]
  role: [baker, ferryman, teacher, doctor, miller, judge, tailor, widow, captain, priest, printer, surveyor,
    innkeeper, blacksmith, clerk, pilot, gardener, mayor, nurse, carpenter, fiddler, shepherd, banker, postman,
    weaver, cook, soldier, painter, merchant, student, stranger, butcher, engineer, watchman, librarian, farmer]
  thing: [lantern, map, letter, compass, ledger, violin, clock, basket, coat, key, mirror, kettle, portrait, chest,
    telescope, saddle, ladder, blanket, barrel, diary, anchor, bicycle, flag, parcel, chair, medal, bottle, net,
    atlas, drum, cradle, umbrella, ring, photograph, rifle, carpet, teapot, suitcase, barometer, sail]
  trait: [tired, young, old, anxious, cheerful, stubborn, quiet, careful, proud, nervous, patient, clever, gloomy,
    honest, restless, shy, tall, suspicious, kindly, weary, hungry, solemn, talkative, retired, forgetful, generous,
    sleepy, stern, curious, lonely]
  when: [at dawn, after supper, on Sunday, before the storm, that winter, around midnight, during the harvest,
    the next morning, in early spring, at low tide, after the funeral, before breakfast, one wet evening,
    on market day, late in August, at noon, during the flood, a week later, before the wedding, at dusk,
    that same night, after the first frost, on Friday, years ago, during the strike, toward evening, in October,
    after the election, last summer, before the thaw]
