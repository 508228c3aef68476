# The patterns of the motion model's training sentences. A value lists choices, with | between them.
#   $key  one of that key's choices ($name: any noun; $plural)    {a|b}  a or b
#   verb*  in the clause's tense (verb*s, verb*ing: in that one)      [ ... ]  what another object does
#   @ACTION, @other, @-, @  tag the words that follow: so, as nothing, or as the clause's action
irregular: >-
  go:went run:ran come:came drive:drove swim:swam fly:flew ride:rode make:made take:took do:did
  keep:kept stand:stood sit:sat leave:left lead:led fall:fell rise:rose sink:sank get:got eat:ate
  begin:began set:set hold:held lie:lay spin:spun flee:fled slide:slid speed:sped catch:caught
  swing:swung drink:drank sleep:slept wear:wore throw:threw fight:fought bite:bit have:had
  creep:crept draw:drew spring:sprang give:gave hit:hit put:put shake:shook dig:dug hang:hung
  lose:lost feed:fed bend:bent hide:hid grow:grew become:became cut:cut break:broke bear:bore

noun: >-
  $name | $name | $mover | $mover | $mover | $mover | one | one | $name $mover | $mover $mover | $mover $name |
  $plural | $plural | {two|three|four|2} $plural | ones
mover: >-
  car | truck | van | bus | suv | sedan | vehicle | pickup | lorry | taxi | motorbike | bicycle |
  boat | ship | plane | train | tractor | person | man | woman | boy | girl | child | kid | player |
  runner | cyclist | rider | skater | dancer | dog | cat | horse | cow | sheep | goat | bear | panda |
  bird | duck | goose | fish | turtle | rabbit | monkey | lizard | elephant | zebra | tiger | deer |
  puppy | ball | object | animal | cars | dogs | people | birds | horses | pick up truck | race car |
  station wagon | delivery van
adjective: >-
  black | white | red | blue | green | yellow | brown | grey | silver | dark | light blue | dark red |
  big | small | large | little | tall | young | old | striped | spotted | two | three | left | right |
  leftmost | rightmost | front | rear | middle | top | upper | lower | nearest | farthest | first |
  last | second | biggest | smallest | closest | black and white | sitting | standing | sleeping |
  smiling | mid sized | other | maroon | beige | golden | purple | orange | shiny | fluffy | long | heavy |
  left most | right most | compact | wooden
moving_adjective: >-
  @MOVES {moving|running|walking|flying|swimming|rolling} | @STILL {parked|stationary|still|static|motionless|unmoving|immobile|idle} |
  @WAITS {waiting|stopped|resting} | @FASTER {fastest|faster|fast|quickest|quicker|speeding|swiftest|speedy|fast moving} |
  @SLOWER {slowest|slower|slow|slow moving} | @NEARER {oncoming|approaching} | @AWAY {receding|retreating|fleeing} |
  @JUMPS {jumping|hopping|bouncing|leaping} | @UP {rising|ascending} | @DOWN {falling|descending|sinking} |
  @LEFT leftward {moving|going|running|flying} | @RIGHT rightward {moving|going|running|flying} | @TURNS turning |
  @MOST most {active|mobile} | @LEAST least {active|mobile} | @LEAVES departing | @ARRIVES arriving
subject: >-
  $noun | $noun | $noun | $adjective $noun | $adjective $noun | $adjective $adjective $noun |
  $noun $attribute | $adjective $noun $attribute | $moving_adjective @- {|$adjective} $noun
ranked: >-
  {@EARLIER first|@LATER last|@EARLIER earliest} @- {|$adjective} $noun to |
  {@EARLIER first|@LATER last|@EARLIER first|@LATER last|@EARLIER second|@EARLIER third} @- {one|$noun} to |
  $noun {that|which|who} {is|was} {the|} {@EARLIER first|@LATER last} @- {one|} to
when: >-
  @EARLIER {first|first|earliest|earlier|soonest|before the others|before any other} |
  @LATER {last|last|latest|last of all|after the others|after all the rest}
thing: >-
  {the|a} $name | {the|a|another} {|$adjective} $mover
object: >-
  @other {{the|a|another|the other} {||$adjective} $mover | {the|a} $name | another one | the others | the other | others | its companion | two $mover}
scene: >-
  road | street | intersection | junction | crossing | highway | lane | corner | traffic light | field |
  grass | water | pond | river | sea | sky | air | floor | ground | room | track | path | pavement |
  beach | hill | slope | bridge | snow | forest | yard | parking lot | cage | tank | stage | court
frame: frame | picture | screen | image | video | scene | shot | view | field of view
viewer: the camera | the camera | us | the viewer | me | the lens | the screen | the foreground | the front
side: left | right
attribute: >-
  {on|at|to} the $side | on the {far|upper|lower|top|bottom} $side | on the $side {side|hand side} {|of the $frame} |
  in the {middle|centre|front|back|distance|background|foreground|corner} | at the {top|bottom|back|front} |
  {second|third} from the $side | in $adjective | {in|with|wearing} a $adjective $name | with $thing |
  {next to|beside|near|behind|in front of|under|on|above|to the $side of|closest to} $thing |
  facing {$side|the camera|away|forward|to the $side} | in the $side lane | {on|in} the $scene |
  with its $side $part {up|down|raised} | {nearest to|closest to|farthest from|far away from} the camera
part: head | leg | paw | hand | arm | tail | wing | foot | mouth | body | neck | ears | front legs | door
tail: >-
  | | | | | | | | | | {at|on|in|through|along|across|into|onto|down|up|from|over|off} {the|a} $scene |
  {at|on|in|down|through} {the|} $scene | $attribute | {onto|into|from|in} the {$side|$side most|middle|next} {lane|road|street} |
  {between|among|beneath|behind|with} {other|two|the} $mover | {on|of} the $side {|side} of the $scene |
  {a little|slightly|briefly|again|for a moment|at some point|at the end|in the beginning|all the time|throughout|together|a few steps|once|twice|right away|steadily|halfway|at all}
lead_in: "| | | | | | | | | | | | | | | | | | {suddenly|gently|just|clearly|steadily|@SLOWER slowly|@FASTER quickly}"
then: >-
  then | and then | and then | , then | , and then | and later | and finally | and afterwards | but then |
  and after that | and next | , and eventually | and subsequently | but later
aside: >-
  {after|before|while|as|when} $thing [ $motion_of_another ] | {after|while|as} $thing [ $motion_of_another ] |
  {next to|beside|near|with|behind|watching|looking at} {$thing|$plural} {that is||} [ $way_of_another ] |
  {with|next to|near|past|behind} {a|the} [ $moving_adjective ] $mover | after $thing | with its lights on |
  from a stop | at {the|a} stop sign
motion_of_another: >-
  @LEFT $going*s {left|to the left} | @RIGHT $going*s {right|to the right} | @TURNS_LEFT turn*s left |
  @TURNS_RIGHT turn*s right | @STOPS stop*s | @MOVES $going*s | @STRAIGHT {keep*s|go*s} straight |
  @WAITS wait*s | @STILL stand*s still | @JUMPS jump*s | @LEAVES leave*s | @AWAY $going*s away
way_of_another: >-
  @LEFT $going*ing {left|to the left} | @RIGHT $going*ing {right|to the right} | @MOVES $going*ing |
  @AWAY $going*ing away | @STILL {parked|standing still} | @WAITS waiting | @TURNS turning | @JUMPS jumping
going: >-
  move | move | move | go | go | walk | walk | run | run | drive | travel | head | swim | fly | roll | ride |
  crawl | slide | step | race | sail | drift | dash | stroll | trot | march | advance | proceed | rush |
  wander | shift | cruise | creep | float | gallop | jog | skate | cycle | hurry | sprint | paddle |
  lumber | waddle | scurry | amble | stride | charge | bolt | dart | flutter | coast | slither | prowl | ski |
  surf | pedal | scamper | saunter | stagger | zip | speed | migrate | relocate | navigate | pace | skid
go: >-
  $going* | $going* | $going* | $going* | $going* | $going* | $going* |
  $going* {@FASTER quickly|@FASTER fast|@SLOWER slowly|@FASTER swiftly|@FASTER rapidly} @ |
  {keep*|continue*} $going*ing | make* its way | $going* {back|off|over|out|along|forward|sideways|a bit} |
  $going* @- {across|along|down|on} the $scene @ | take* {a step|a few steps}
activity: >-
  {eat*|drink*|sleep*|graze*|play*|dance*|fight*|talk*|smile*|sit*|stand*|lie*|rest*|bark*|wave*|sing*|cook*|read*|work*|perform*|struggle*|yawn*|stretch*|kneel*|crouch*|exercise*|spray*|pose*|juggle*} |
  {eat*|hold*|carry*|push*|pull*|watch*|touch*|lick*|bite*|sniff*|kick*|throw*|catch*|hit*|feed*|wear*|ride*|drive*|attack*|groom*|hug*|open*|drop*|lift*|use*|chew*|tow*|grab*|scratch*|wash*|steer*|bother*|pet*|cover*|walk*} $thing |
  {look*|face*|point*|lean*|glance*|stare*} {$side|to the $side|up|down|away|back|around|forward|ahead|at the camera|towards the camera|at $thing|towards $thing} |
  {raise*|lower*|turn*|move*|shake*|lift*|bend*|swing*|wag*|flap*|tilt*|stretch*|stick*} {its|his|her} $part {||up|down|to the $side|around|back|forward} |
  {sit*|lie*|bend*|stand*|get*|wake*|look*|crouch*} {down|up} | {pick*|put*|hold*|take*} {up|down|off|out} $thing |
  {sit*|stand*|lie*|perch*|hide*|hang*|lean*} $attribute | be* $attribute | be* $adjective |
  be* {held|fed|pushed|carried|ridden|touched|hidden|petted|pulled|washed|covered} by $thing |
  {start*|begin*|stop*|keep*|finish*} $deed*ing {|$thing} | {start*|begin*|try*} to $deed {|$thing} |
  {give*|hand*|throw*|show*|offer*} {$thing|something} to $thing | $deed* {|on|at|with|over|under} $thing |
  {switch*|change*} to the $side lane | {position*|turn*|straighten*|adjust*} {itself|its $part|its pose} |
  {play*|fight*|interact*|talk*} with $thing | {do*|perform*|make*} {a trick|a stunt|a pose|a face|yoga|nothing special} |
  have* {its lights|its signal|a $name} {on|} | turn* {on|off} $thing | change* {lanes|colour|its pose} | roll* over
deed: >-
  eat | play | drink | look | fight | talk | nibble | peck | sniff | smell | rub | lick | chew | dig | peek |
  bark | wave | clean | inspect | nudge | tug | wrestle | examine | munch | lean | gaze | shout | smile

MOVES: >-
  $go | $go | $going* {around|about|forward|along|on|by|across|back and forth} | be* {in motion|on the move|under way} |
  change* {its position|position|place} | cross* @- the $scene | $going* @- {down|up|along|through} the $scene | budge*
STILL: >-
  {stand*|stay*|remain*|keep*|sit*|lie*|hold*|be*} {still|still|motionless|stationary|in place|in one place|in the same {spot|place|position}|where it is} |
  stay* put | be* {parked|at rest|static|immobile|frozen|idle|fixed|unmoving} | {hold*|keep*|maintain*} its position | go* nowhere |
  {make*|show*} no {movement|motion} | {parked|stationary|motionless|at rest|at a standstill}
WAITS: >-
  wait* | wait* | pause* | idle* | linger* | {stand*|sit*} waiting | be* {stopped|waiting|halted|held up} | take* a {break|pause|rest} |
  wait* @- {for|behind} $thing | stop* {briefly|for a while|for a moment} | queue* | hesitate* | yield*
STOPS: >-
  stop* | stop* | halt* | come* to {a stop|a halt|a standstill|rest|a full stop} | stop* $going*ing | pull* {up|over} |
  brake* {|to a stop} | make* a stop | {cease*|quit*} $going*ing | freeze* | park* | {slow*|roll*} to a {stop|halt} | end* up {standing still|at rest}
STARTS: >-
  {start*|begin*} {$going*ing|to $going} | {start*|begin*} {moving|to move} | {set*|start*|move*|drive*|pull*} off | pull* {away|out} |
  get* {going|under way|moving} | resume* {moving|its way|$going*ing} | start* {|again|from rest} | {move*|go*} on again | break* into a run
LEFT: >-
  $go {left|to the left|to the left|towards the left|toward the left|leftward|leftwards|to the left side|to the left of the $frame|towards the left edge} |
  $go from {right to left|the right to the left|the right side to the left side|the right} | cross* {the $frame|} from right to left | $go right to left |
  {hop*|jump*|bounce*|be* pulled|be* pushed} {to the left|leftward}
RIGHT: >-
  $go {right|to the right|to the right|towards the right|toward the right|rightward|rightwards|to the right side|to the right of the $frame|towards the right edge} |
  $go from {left to right|the left to the right|the left side to the right side|the left} | cross* {the $frame|} from left to right | $go left to right |
  {hop*|jump*|bounce*|be* pulled|be* pushed} {to the right|rightward}
UP: >-
  $go {up|upward|upwards|to the top|towards the top|higher|up the $frame|to the top of the $frame|from bottom to top|from the bottom to the top|towards the upper edge} |
  {rise*|ascend*|climb*|soar*} {||up|upwards|higher} | lift* off | gain* height
DOWN: >-
  $go {down|downward|downwards|to the bottom|towards the bottom|lower|down the $frame|to the bottom of the $frame|from top to bottom|from the top to the bottom|towards the lower edge} |
  {fall*|descend*|sink*|drop*|dive*} {||down|downwards|lower} | come* down | lose* height
NEARER: >-
  {$go|come*|come*} {towards|toward|to|closer to|up to|straight at} $viewer | {approach*|near*} $viewer | approach* |
  {come*|get*|draw*|move*} {closer|nearer|near} | {grow*|get*|become*} {bigger|larger} | {come*|$go} from {far to near|the distance|afar}
AWAY: >-
  $go away | $go away from $viewer | $go {into the distance|to the back|towards the background|further away|farther from $viewer|from near to far} |
  {recede*|retreat*|flee*|escape*|back* away} | {grow*|get*|become*} smaller | shrink* {|into the distance} | get* {further|farther} away
STRAIGHT: >-
  {$going*|go*|keep*|continue*|drive*} {straight|straight|straight ahead|straight on|in a straight line|straight forward|dead ahead} |
  {keep*|continue*|carry*} {on straight|$going*ing straight|on in a line} | {hold*|keep*|stay* on} its {course|heading|direction} |
  {$going*|cross*|pass*} @- {through|down|across|along} the $scene @ straight | {$going*|go*} straight @- {through|down|across|along} the $scene |
  {$going*|cross*} @- {|down|through} the $scene @ {keep*ing|go*ing|head*ing} straight | {follow*|take*} a straight {path|line|course}
TURNS: >-
  turn* | turn* | {make*|take*} a {|sharp|wide} turn | change* {direction|course|its direction} | {swerve*|veer*|curve*|zigzag*|pivot*} |
  {go*|come*|drive*} {round|around} {the|a} {corner|bend|curve} | take* {the|a} {corner|bend}
TURNS_LEFT: >-
  turn* left | turn* left | turn* {to the left|to its left|towards the left|leftward} | {make*|take*|do*|execute*} a {||sharp|wide|slight} left {turn|turn|hand turn|} |
  {veer*|swerve*|curve*|bend*|bear*|steer*|swing*|pivot*} {left|to the left|to its left} | {make*|take*} a turn to {the|its} left | turn* {counterclockwise|anticlockwise}
TURNS_RIGHT: >-
  turn* right | turn* right | turn* {to the right|to its right|towards the right|rightward} | {make*|take*|do*|execute*} a {||sharp|wide|slight} right {turn|turn|hand turn|} |
  {veer*|swerve*|curve*|bend*|bear*|steer*|swing*|pivot*} {right|to the right|to its right} | {make*|take*} a turn to {the|its} right | turn* clockwise
TURNS_BACK: >-
  turn* {back|around|around|round|about} | {make*|do*|take*} {a u turn|an about turn} | {reverse*|switch*} {its direction|direction|course} | {double*|come*|go*|head*} back |
  return* {||to where it {started|was}|to its starting point} | {go*|$going*} back the way it came | {spin*|wheel*|swing*} around | {turn*|go*} {to|in} the opposite direction | retrace* its {steps|path}
CIRCLES: >-
  circle* {||around|about} | $go {in circles|in a circle|in a loop|round and round|around in circles} | {make*|do*|complete*} {a circle|a loop|laps|a full circle} |
  {circle*|orbit*|loop*} @- {around|} $thing | {spin*|rotate*|twirl*}
JUMPS: >-
  {jump*|jump*|hop*|leap*|bounce*|spring*|skip*} {|||up|up and down|around|forward|in the air} | {jump*|leap*|hop*} @- {over|on|onto|off} $thing | {make*|do*} a {jump|leap}
SPEEDS_UP: >-
  speed* up | accelerate* | {pick* up|gain*|gather*|increase* its} {speed|pace} | {get*|go*|become*} {faster and faster|quicker and quicker} | get* faster | quicken* its pace
SLOWS_DOWN: >-
  slow* {down|down|up|} | decelerate* | {lose*|reduce*|drop* its} speed | {get*|go*|become*} slower and slower | get* slower | ease* off
ENTERS: >-
  enter* {|the $frame|the $frame} | appear* {||in the $frame|later} | {come*|$going*} into {view|sight|the $frame} | {come*|$going*} in | {show*|turn*|pop*} up |
  emerge* | {enter*|appear*|come* in} {|the $frame} from {the top|the bottom|above|below|outside} | reappear* | come* back into view
ENTERS_LEFT: >-
  {enter*|enter* the $frame|appear*|appear* in the $frame|come* in|emerge*|$going* in|{come*|$going*} into {view|the $frame}|show* up|arrive*} {from|from|on|at} the left {||side|edge|side of the $frame}
ENTERS_RIGHT: >-
  {enter*|enter* the $frame|appear*|appear* in the $frame|come* in|emerge*|$going* in|{come*|$going*} into {view|the $frame}|show* up|arrive*} {from|from|on|at} the right {||side|edge|side of the $frame}
LEAVES: >-
  {leave*|exit*} {|the $frame|the $frame} | {disappear*|vanish*} {||from view|from the $frame|from sight} | {go*|$going*} {out of|outside|off} {view|sight|the $frame} | depart* |
  {leave*|exit*|disappear*} {|the $frame} {at|through|by} the {top|bottom} | {go*|$going*} off screen | {disappear*|vanish*} @- behind $thing
LEAVES_LEFT: >-
  {leave*|exit*|leave* the $frame|exit* the $frame|disappear*|vanish*|{go*|$going*} {out of|outside} {view|the $frame}} {to|to|on|at|by|through|from|towards} the left {||side|edge|side of the $frame} | exit* left
LEAVES_RIGHT: >-
  {leave*|exit*|leave* the $frame|exit* the $frame|disappear*|vanish*|{go*|$going*} {out of|outside} {view|the $frame}} {to|to|on|at|by|through|from|towards} the right {||side|edge|side of the $frame} | exit* right
ARRIVES: >-
  arrive* | arrive* | get* there | reach* {its place|its destination|the end|the goal|the finish} | finish* | come* | land*
FOLLOWS: >-
  {follow*|follow*|chase*|pursue*|trail*|tail*|hunt*} $object | {$going*|chase*|follow*} {behind|after|closely behind|right behind} $object | be* led by $object | be* in pursuit of $object | lag* behind $object
LEADS: >-
  {lead*|precede*|guide*} $object | {be*||} {followed|followed|chased|pursued|trailed} by $object | $going* {ahead of|in front of} $object | {stay*|keep*} ahead of $object
OVERTAKES: >-
  {overtake*|overtake*|outrun*|outpace*|lap*} $object | {get*|pull*|draw*} ahead of $object | catch* up {with|to} $object | take* the lead from $object | overtake*
OVERTAKEN: >-
  {be*|get*|} {overtaken|passed|outrun|outpaced} by $object | {fall*|drop*} behind $object | {be*|get*} overtaken | lose* the lead to $object
PASSES: >-
  pass* {||by|in front of|behind} $object | {$going*|go*} {past|past|by|right past} $object | cross* {paths with|in front of} $object | bypass* $object
APPROACHES: >-
  {approach*|approach*|near*|join*|meet*|reach*} $object | {$go|come*} {towards|toward|to|up to|closer to|over to} $object | {get*|draw*|come*} {closer to|near|close to|nearer to} $object | {head*|make*} for $object | close* in on $object
RETREATS: >-
  {$go|back*|get*|pull*} away from $object | {flee*|escape*|retreat*|withdraw*|separate*|depart*} from $object | {leave*|avoid*|flee*} $object | distance* itself from $object
FASTER: >-
  $going* {fastest|the fastest|faster|most quickly|quickest|more quickly|at the highest speed|at top speed} | be* {the fastest|fastest|faster|the quickest} |
  {$going*|be*} {faster|quicker} than @- {the others|the rest|$thing} | have* the {highest|greatest} speed
SLOWER: >-
  $going* {slowest|the slowest|slower|most slowly|more slowly|at the lowest speed|at a crawl} | be* {the slowest|slowest|slower} |
  {$going*|be*} {slower|more slowly} than @- {the others|the rest|$thing} | have* the lowest speed
MOST: >-
  $going* {most|the most|more|furthest|the furthest|the farthest|the longest way|a lot} | {cover*|travel*} the {most ground|greatest distance|longest distance} |
  $going* {more|further} than @- {the others|$thing} | be* the most active | {have*|show*} the {most|largest} {movement|motion}
LEAST: >-
  $going* {least|the least|less|the shortest way|very little|only a little} | {cover*|travel*} the {least ground|smallest distance|shortest distance} |
  $going* less than @- {the others|$thing} | be* the least active | {hardly|barely} move* | {have*|show*} the {least|smallest} {movement|motion}
