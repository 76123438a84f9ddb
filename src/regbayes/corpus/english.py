"""English stop words.

They are scikit-learn's list, which comes from the Glasgow Information Retrieval Group, less nine
words with a meaning of their own, such as "fire" and "bill", and with five more verbs and adverbs.
The list of stopwordsiso would also leave out "computer", "web" and "research".
"""

_LISTED = """
a about above across after afterwards again against all almost alone along already also although
always am among amongst amoungst amount an and another any anyhow anyone anything anyway anywhere
are around as at back be became because become becomes becoming been before beforehand behind being
below beside besides between beyond both bottom but by call can cannot cant co con could couldnt de
describe detail did do does doing done down due during each eg eight either eleven else elsewhere
empty enough etc even ever every everyone everything everywhere except few fifteen fifty fill find
first five for former formerly forty found four from front full further get give go had has hasnt
have he hence her here hereafter hereby herein hereupon hers herself him himself his how however
hundred i ie if in inc indeed into is it its itself just keep last latter latterly least less ltd
made many may me meanwhile might more moreover most mostly move much must my myself name namely
neither never nevertheless next nine no nobody none noone nor not nothing now nowhere of off often
on once one only onto or other others otherwise our ours ourselves out over own part per perhaps
please put rather re same see seem seemed seeming seems serious several shall she should show side
since sincere six sixty so some somehow someone something sometime sometimes somewhere still such
take ten than that the their them themselves then thence there thereafter thereby therefore therein
thereupon these they third this those though three through throughout thru thus to together too top
toward towards twelve twenty two un under until up upon us very via was we well were what whatever
when whence whenever where whereafter whereas whereby wherein whereupon wherever whether which while
whither who whoever whole whom whose why will with within without would yet you your yours yourself
yourselves
"""
STOP_WORDS = frozenset(_LISTED.split())

_LIGHT = """
able actually ago ask asked asking away basically better big biggest bit bring bringing came
certainly come comes coming completely concern concerned concerns couple definitely didnt different
dk doesnt dont especially exactly extremely far feel feels felt gave gets getting given gives giving
goes going gone got gotten guess having highly im important issue issues ive keeping kept knew know
let like likely little look looked looking looks lot lots main make makes making maybe mean need
needed needs new ok okay overall particularly people person pretty probably problem problems quite
real really right said say saying says seen simply stuff sure taken takes taking tell thats thing
things think thinking thought told took totally tried try trying use used using usually want wanted
wants way ways went yeah yes
"""
LIGHT_WORDS = frozenset(_LIGHT.split())
"""These are modelled, but say too little to be proposed as the words of a theme."""
