# How people speak of motion. The notation is in __init__.py.
irregular: >-  # The past, and the participle if it differs.
  go:went:gone run:ran:run come:came:come drive:drove:driven swim:swam:swum fly:flew:flown ride:rode:ridden make:made take:took:taken do:did:done
  keep:kept stand:stood sit:sat leave:left lead:led fall:fell:fallen rise:rose:risen sink:sank:sunk get:got eat:ate:eaten
  begin:began:begun set:set hold:held lie:lay spin:spun flee:fled slide:slid speed:sped catch:caught
  swing:swung drink:drank sleep:slept wear:wore throw:threw:thrown fight:fought bite:bit have:had
  creep:crept draw:drew:drawn spring:sprang:sprung give:gave:given hit:hit put:put shake:shook dig:dug hang:hung
  lose:lost feed:fed bend:bent hide:hid:hidden grow:grew:grown become:became:become cut:cut break:broke bear:bore
  find:found wind:wound shoot:shot tear:tore sweep:swept stick:stuck steal:stole
  grind:ground let:let burst:burst see:saw:seen meet:met bring:brought blow:blew beat:beat seek:sought shrink:shrank:shrunk dive:dived quit:quit

moving_adjective: >-
  @MOVES {moving|running|walking|flying|swimming|rolling} | @STILL {%2 parked|%2 stationary|still|static|motionless|unmoving|immobile|idle} |
  @WAITS {waiting|stopped} | @FASTER {fastest|faster|fast|quickest|quicker|speeding|swiftest|speedy|fast moving} |
  @SLOWER {slowest|slower|slow|slow moving} | @NEARER {oncoming|approaching} | @AWAY {receding|retreating|fleeing} |
  @JUMPS {jumping|hopping|bouncing|leaping} | @UP {rising|ascending} | @DOWN {falling|descending|sinking} |
  @LEFT leftward {moving|going|running|flying} | @RIGHT rightward {moving|going|running|flying} | @TURNS turning |
  @MOST most {active|mobile} | @MOVES {active|lively|restless} | @LEAST least {active|mobile} | @LEAVES departing | @ARRIVES arriving |
  @FASTER {speediest|most rapid|nimblest|briskest} | @SLOWER {most sluggish|sluggish|plodding|dawdling} | @MOVES {mobile|travelling|galloping|sailing|driving} |
  @STILL {non moving|inactive|fixed|halted|stock still} | @LEFT left {bound|moving} | @RIGHT right {bound|moving} | @CIRCLES {circling|spinning} | @ENTERS incoming |
  @EARLIER {initial|earliest}
ranked: >-
  {@EARLIER first|@LATER last|@EARLIER earliest} @- {|$adjective} $noun to |
  {@EARLIER first|@LATER last|@EARLIER first|@LATER last|@EARLIER @skip1 second|@EARLIER @skip2 third} $noun to |
  $noun {that|which|who} {is|was} {the|} {@EARLIER first|@LATER last} @- {one|} to |
  {@EARLIER very first|@LATER very last|@LATER final|@LATER slowest|@EARLIER quickest} @- {$noun|$noun|of them|of the {@plural $noun}} to |
  $noun {that|which|who} {@LATER takes the longest|@EARLIER is quickest|@EARLIER @skip1 is second|@LATER is the final one} @- to
when: >-
  @EARLIER {first|first|earliest|earlier|soonest|before the others|before any other} |
  @LATER {last|last|latest|last of all|after the others|after all the rest} |
  @EARLIER {before the other two|before the rest|ahead of the others|sooner than the others|first of all|@skip1 second|the earliest|before anyone else} |
  @LATER {after the other two|later than the others|after everyone else|the latest|only after the rest}
early: >-
  at first | in the beginning | at the {start|beginning|outset|very start} | to {begin|start} with | early on | initially |
  {at|near|in|towards} the {start|beginning|opening} of the {clip|video|shot} | {in|during|for|over} the {first|opening|early} {half|part|seconds|frames|moments} {|of the video|of the clip}
late: >-
  at the {end|very end|finish} | in the end | {by|near|towards} the end | later on | eventually | at last | late in the {clip|video} |
  {at|near|towards} the {end|close} of the {clip|video|shot} | {in|during|for|over} the {second|last|final|latter|closing} {half|part|seconds|frames|moments} {|of the video|of the clip}
early_adverb: initially | at first | originally
late_adverb: eventually | finally | later | ultimately | in the end
but_not: >-
  but not | , but not | , not | and not | instead of | rather than | but never | , though not | , just not
way_LEFT: left | left | to the left | leftward | leftwards | towards the left | back to the left | back left | to the left again | off to the left
way_RIGHT: right | right | to the right | rightward | rightwards | towards the right | back to the right | back right | to the right again | off to the right
way_UP: up | up | upward | upwards | to the top | towards the top | back up | up again | straight up | up the $frame
way_DOWN: down | down | downward | downwards | to the bottom | towards the bottom | back down | down again | straight down | down the $frame
way_NEARER: closer | nearer | towards $viewer | back towards $viewer
way_AWAY: away | away from $viewer | into the distance | further away
way_SIDEWAYS: sideways | horizontally | to the side | across
then: >-
  then | and then | and then | , then | , and then | and later | and finally | and afterwards | but then |
  and after that | and next | , and eventually | and subsequently | but later |
  and only then | , after which it | and after a while | , and from there | and , a moment later , | but soon | , next
going: >-
  %14 move | %6 go | %14 walk | %9 run | %6 drive | travel | %2 head | %7 swim | %6 fly | %4 roll | %2 ride |
  crawl | slide | step | race | sail | drift | dash | stroll | trot | march | advance | proceed | rush |
  wander | shift | cruise | creep | float | gallop | jog | skate | cycle | hurry | sprint | paddle |
  lumber | waddle | scurry | amble | stride | charge | bolt | dart | flutter | coast | slither | prowl | ski |
  surf | pedal | scamper | saunter | stagger | zip | speed | migrate | relocate | navigate | pace | skid |
  glide | sneak | tiptoe | hurtle | trudge | limp | wade | trek | meander | scramble | scuttle | streak | sweep | tear | whiz | shoot | slink | stumble | trundle | shuffle | scoot | inch | edge | bound | plough | barrel |
  progress | journey | roam | ramble | plod | lope | canter | zoom | whizz | fly | skim | slip | sidle | steer | motor | chug | crawl | drive |
  hike | parade | strut | toddle | scramble | flit | swoop | hasten | track | traverse | pass | continue | proceed | travel | move
go: >-
  %10 $going* |
  $going* {@FASTER quickly|@FASTER fast|@SLOWER slowly|@FASTER swiftly|@FASTER rapidly} @ |
  $going* @- from the {middle|center|middle position|front|back} @ | {keep*|continue*} $going*ing | make* its way | $going* {back|off|over|out|along|forward|a bit} |
  $going* @- {across|along|down|on} the $scene @ | take* {a step|a few steps} |
  {work*|wind*|find*|push*|pick*|thread*} its way | $going* {off|on|along|over|away} | be* {on its way|seen $going*ing} |
  %2 {@WITH {push*|pull*|drive*|lead*|carry*|drag*|wheel*|walk*}|@ON ride*} {@other {a|the|his|her} $creature} | {make*|show*} a {|slight|quick|small} {move|shift|dash|run|movement} |
  {carry*|press*} on | {keep*|go*|carry*} on $going*ing | {follow*|take*} a {path|route|course} | be* {headed|carried|swept|blown}

MOVES: >-
  %2 $go | %3 $going* | $going* {around|about|forward|forward|ahead|along|along|on|by|across|back and forth} | be* {in motion|on the move|under way} |
  %2 {change*|shift*|alter*} {|its|his|her|their} {position|position|positions|place|location} | %2 $going* around | $going* to {a different|another|a new} {position|place|spot} | cross* @- the $scene | $going* @- {down|up|along|through} the $scene | budge* |
  {shift*|stir*|move*} {|from its spot|from its place|at all|an inch} | {keep*|stay*|remain*} {moving|going|in motion|on the move} | {have*|show*|make*} {some|a|} {movement|displacement|motion} | $going* {here and there|to and fro|from place to place} |
  $going* {|forward|a few steps} @- from the $side {|side} | {leave*|change*} its {spot|place} | go* {somewhere|anywhere}
STILL: >-
  {stand*|stay*|remain*|keep*|sit*|lie*|hold*|be*} {still|still|motionless|stationary|in place|in one place|in the same {spot|place|position}|where it is} |
  stay* put | be* {parked|at rest|static|immobile|frozen|idle|fixed|unmoving} | {hold*|keep*|maintain*} its position | go* nowhere |
  {make*|show*|have*|with} no {movement|motion|displacement|change in position} | {stay*|stand*|remain*} {in|at} {its|the} {original|initial} {position|place|spot} | {parked|stationary|motionless|at rest|at a standstill} |
  {sit*|hold*|stay*} {tight|fast|steady} | be* {rooted|glued|stuck|anchored} to {the spot|its place|the ground} | {stay*|remain*} {there|behind|perfectly still|completely still} |
  {stand*|sit*|stay*|remain*} {stock still|dead still|fixed|fixed in place|in its {spot|place}|in position|on the spot|right where it is|exactly where it started|idle|inactive} |
  be* {stationed|left standing|standing still|planted|anchored|not going anywhere} | {just sit*|just stand*} there | {show*|give*} no sign of {movement|life|activity} | hold* its ground
WAITS: >-
  wait* | wait* | pause* | idle* | linger* | {stand*|sit*} waiting | be* {stopped|waiting|halted|held up} | take* a {break|pause|rest} |
  wait* @- {for|behind} $thing | stop* {briefly|for a while|for a moment} | queue* | hesitate* | yield* |
  bide* its time | hang* {back|around|about} | hold* {back|off|on} | rest* {a while|for a bit|briefly} | {make*|take*} a {short|brief} {stop|pause|halt} |
  {pause*|wait*|halt*} {a moment|a bit|a while|for a bit|for a second|a beat} | {stay*|sit*|stand*} {there|put|still} for a {while|bit|moment}
STOPS: >-
  stop* | stop* | halt* | come* to {a stop|a halt|a standstill|rest|a full stop} | stop* $going*ing | pull* {up|over} |
  brake* {|to a stop} | make* a stop | {cease*|quit*} $going*ing | freeze* | park* | {slow*|roll*} to a {stop|halt} | end* up {standing still|at rest} |
  {grind*|screech*|skid*|draw*|slide*|come*} to a {halt|dead stop|standstill} | stop* {dead|short|in its tracks} | settle* | stall* |
  {settle*|come*} {down|to rest} | {finish*|end*} its {run|move|trip|journey} | {give* up|leave* off} $going*ing | {hit*|slam* on} the brakes | {go*|fall*|become*} {still|motionless} |
  {end*|wind*} up {stopped|parked|stationary|motionless} | {reach*|come* to} a {complete|sudden|total} {stop|standstill} | draw* up
STARTS: >-
  {start*|begin*} {$going*ing|to $going} | {start*|begin*} {moving|to move} | {set*|start*|move*|drive*|pull*} off | pull* {away|out} |
  get* {going|under way|moving} | resume* {moving|its way|$going*ing} | start* {|again|from rest} | {move*|go*} on again | break* into a run |
  {spring*|burst*|lurch*|swing*} into {action|life|movement} | set* {out|forth|off running} | take* off | {begin*|start*} its {run|journey} | get* up and go* |
  {start*|begin*} {up|off|out} {moving|$going*ing} | {come*|spring*|jolt*} {to life|into motion} | {head*|dash*|shoot*|zoom*|roll*} off | {make*|get*} a {late|delayed} start |
  {begin*|start*} to {stir|budge|go} | {continue*|carry* on|go* on} {again|afterwards} | get* {on its way|rolling|started|a move on}
LEFT: >-
  %2 $word* {left|to the left|towards the left} | %4 $go {left|to the left|to the left|towards the left|toward the left|leftward|leftwards|to the left side|to the left of the $frame|towards the left edge} |
  $go from {right to left|the right to the left|the right side to the left side|the right} | cross* {the $frame|} from right to left | $go right to left |
  {hop*|jump*|bounce*|be* pulled|be* pushed} {to the left|leftward} |
  %2 {go*|head*|%3 $going*} left | {be*|} headed {left|to the left|leftward} | {come*|go*|$going*} back {left|to the left} | return* to the left |
  be* {bound|headed|destined|making} for the left {|side|edge} | {head*|make*|aim*} for the left {|side} | $go in {a leftward|the left|the leftward} direction |
  $go {to left|towards left|to the left hand side|to the far left|screen left|over to the left|across to the left|further left|all the way left} | $going* in the {left|leftward} direction |
  $go from the {rightmost spot|far right|right edge|middle} to the {left|left|leftmost side|far left} | {cross*|traverse*} {|over|the $frame} {to the left|leftward|leftwards} | {end*|wind*} up further left
RIGHT: >-
  %2 $word* {right|to the right|towards the right} | %4 $go {right|to the right|to the right|towards the right|toward the right|rightward|rightwards|to the right side|to the right of the $frame|towards the right edge} |
  $go from {left to right|the left to the right|the left side to the right side|the left} | cross* {the $frame|} from left to right | $go left to right |
  {hop*|jump*|bounce*|be* pulled|be* pushed} {to the right|rightward} |
  %2 {go*|head*|%3 $going*} right | {be*|} headed {right|to the right|rightward} | {come*|go*|$going*} back {right|to the right} | return* to the right |
  be* {bound|headed|destined|making} for the right {|side|edge} | {head*|make*|aim*} for the right {|side} | $go in {a rightward|the right|the rightward} direction |
  $go {to right|towards right|to the right hand side|to the far right|screen right|over to the right|across to the right|further right|all the way right} | $going* in the {right|rightward} direction |
  $go from the {leftmost spot|far left|left edge|middle} to the {right|right|rightmost side|far right} | {cross*|traverse*} {|over|the $frame} {to the right|rightward|rightwards} | {end*|wind*} up further right
UP: >-
  $go {up|upward|upwards|to the top|towards the top|higher|up the $frame|to the top of the $frame|from bottom to top|from the bottom to the top|towards the upper edge} |
  {rise*|ascend*|climb*|soar*} {||up|upwards|higher} | lift* off | gain* height |
  $go up the {$frame|$scene} | mount* {|higher} | {come*|go*|$going*} back up | {rise*|climb*} {again|back up} | {be*|} headed {up|upward} |
  $go {north|skyward|towards the top edge|upward in the $frame|straight up|further up|to the upper part|in an upward direction|vertically up} | {head*|make*|be* bound} for the top
DOWN: >-
  $go {down|downward|downwards|to the bottom|towards the bottom|lower|down the $frame|to the bottom of the $frame|from top to bottom|from the top to the bottom|towards the lower edge} |
  {fall*|descend*|sink*|drop*|dive*} {||down|downwards|lower} | come* down | lose* height |
  {plunge*|plummet*|tumble*|swoop*} {|down|downwards} | {come*|go*|$going*} back down | {fall*|drop*|sink*} {again|back down} | {be*|} headed {down|downward} |
  $go {south|towards the bottom edge|downward in the $frame|straight down|further down|to the lower part|in a downward direction|vertically down} | {head*|make*|be* bound} for the bottom
NEARER: >-
  {$go|come*|come*} {towards|toward|to|closer to|up to|straight at} $viewer | {approach*|near*} $viewer | approach* |
  {come*|get*|draw*|move*} {closer|nearer|near} | {grow*|get*|become*} {bigger|larger} | {come*|$go} from {far to near|the distance|afar} |
  $go {our way|this way|in our direction|into the foreground} | {loom*|come*} {larger|at us|forward}
AWAY: >-
  $go away | $go away from $viewer | $go {into the distance|to the back|towards the background|further away|farther from $viewer|from near to far} |
  {recede*|retreat*|flee*|escape*|back* away} | {grow*|get*|become*} smaller | shrink* {|into the distance} | get* {further|farther} away |
  $go {off into the distance|out of reach|towards the horizon|away into the background} | {fade*|dwindle*} into the distance
STRAIGHT: >-
  {$going*|go*|keep*|continue*|drive*} {straight|straight|straight ahead|straight on|in a straight line|straight forward|dead ahead} |
  {keep*|continue*|carry*} {on straight|$going*ing straight|on in a line} | {hold*|keep*|stay* on} its {course|heading|direction} |
  {$going*|cross*|pass*} @- {through|down|across|along} the $scene @ straight | {$going*|go*} straight @- {through|down|across|along} the $scene |
  {$going*|cross*} @- {|down|through} the $scene @ {keep*ing|go*ing|head*ing} straight | {follow*|take*} a straight {path|line|course} |
  {stick*|keep*|hold*} to {a straight line|a straight path|its course|one direction|its lane} | $go {in one direction|in a single direction|the same way throughout|the same way all the time|in the same direction the whole time|straight across|straight through|dead straight|on a straight course} |
  {maintain*|keep*} {the same|a constant|one} {direction|heading} | make* a beeline
TURNS: >-
  turn* | turn* | {make*|take*} a {|sharp|wide} turn | change* {direction|course|its direction} | {swerve*|veer*|curve*|zigzag*|pivot*} |
  {go*|come*|drive*} {round|around} {the|a} {corner|bend|curve} | take* {the|a} {corner|bend} |
  {alter*|shift*|switch*} {its course|its heading} | {deviate*|stray*} {|from its path|from its line} | {round*|turn*} {a|the} corner | {make*|do*} {any|a} {turn|turns|change of direction} | $go {in an l shape|at a right angle}
SIDEWAYS: >-
  $going* {sideways|horizontally|laterally|to the side|to one side|from side to side|across the $frame|from one side to the other} |
  {$going*|cross*} {along a horizontal line|in a horizontal direction|on the level} | {keep*|follow*} a {horizontal|level} {path|course}
VERTICALLY: $going* {vertically|along a vertical line|in a vertical direction} | {keep*|follow*} a vertical {path|course}
TURNS_LEFT: >-
  %5 turn* left | %2 turn* {to the left|to its left|towards the left|leftward} | {make*|take*|do*|execute*} a {||sharp|wide|slight} left {turn|turn|hand turn|} |
  {veer*|swerve*|curve*|steer*|pivot*} {left|to the left|to its left} | {make*|take*} a turn to {the|its} left | turn* {counterclockwise|anticlockwise} |
  {hang*|pull*|perform*|complete*|hook*} a {|quick} left {|turn} | %.3 {corner*|peel* off|branch* off|bank*} {left|to the left} |
  {turn*|veer*|curve*|swing*} {to its own left|off to its left|sharply left|hard left|90 degrees to the left|to left} | {take*|round*} a {corner|bend} to {the|its} left | change* {direction|course} to {the|its} left
TURNS_RIGHT: >-
  %5 turn* right | %2 turn* {to the right|to its right|towards the right|rightward} | {make*|take*|do*|execute*} a {||sharp|wide|slight} right {turn|turn|hand turn|} |
  {veer*|swerve*|curve*|steer*|pivot*} {right|to the right|to its right} | {make*|take*} a turn to {the|its} right | turn* clockwise |
  {hang*|pull*|perform*|complete*|hook*} a {|quick} right {|turn} | %.3 {corner*|peel* off|branch* off|bank*} {right|to the right} |
  {turn*|veer*|curve*|swing*} {to its own right|off to its right|sharply right|hard right|90 degrees to the right|to right} | {take*|round*} a {corner|bend} to {the|its} right | change* {direction|course} to {the|its} right
TURNS_BACK: >-
  turn* {back|around|around|round|about} | {make*|do*|take*} {a u turn|an about turn} | {reverse*|switch*} {its direction|direction|course} | {double*|come*|go*|head*} back |
  return* {||to where it {started|was}|to its starting point} | {go*|$going*} back the way it came | {spin*|whirl*} around | {turn*|turn* and go*} {to|in} the opposite direction | retrace* its {steps|path} |
  reverse* | backtrack* | {double*|turn*|loop*} back on itself | do* {a 180|an about face} | change* its mind and go* back |
  {$going*|go*} {there and back|out and back|one way and then back} | {bounce*|rebound*|$going*} back {again|to the start|where it came from} | {flip*|invert*} {direction|its direction} | end* up {back at the start|where it began}
CIRCLES: >-
  circle* {||around|about} | $go {in circles|in a circle|in a loop|round and round|around in circles} | {make*|do*|complete*} {a circle|a loop|laps|a full circle} |
  {circle*|orbit*|loop*} @- {around|} $thing | {spin*|rotate*|twirl*} |
  $go {in loops|in a ring|in a circular path|round in a circle|in a circular motion} | {make*|trace*|describe*} {circles|loops|circular movements|a ring}
JUMPS: >-
  {jump*|jump*|hop*|leap*|bounce*|spring*|skip*} {|||up|up and down|around|forward|in the air} | {jump*|leap*|hop*} @- {over|on|onto|off} $thing | {make*|do*} a {jump|leap} |
  {bob*|bounce*|hop*|jump*} {up and down|about|on the spot|in place|along} | {vault*|pounce*} @- {|over|on} $thing
SPEEDS_UP: >-
  speed* up | accelerate* | {pick* up|gain*|gather*|increase* its} {speed|pace} | {get*|go*|become*} {faster and faster|quicker and quicker} | get* faster | quicken* its pace
SLOWS_DOWN: >-
  slow* {down|down|up|} | decelerate* | {lose*|reduce*|drop* its} speed | {get*|go*|become*} slower and slower | get* slower | ease* off
ENTERS: >-
  enter* {|the $frame|the $frame} | appear* {||in the $frame|later} | {come*|$going*} into {view|sight|the $frame} | {come*|$going*} in | {show*|turn*|pop*} up |
  emerge* | {enter*|appear*|come* in} {|the $frame} from {the top|the bottom|above|below|outside} | reappear* | come* back into view |
  {come*|$going*} {into shot|into frame|on screen|onto the screen|into the scene|in from off screen|in from outside the $frame} | make* {its entrance|an entrance|an appearance} |
  {join*|arrive* on|arrive* in} the {scene|$frame} | become* visible | be* {absent|out of view|off screen} at first
ENTERS_LEFT: >-
  {enter*|enter* the $frame|appear*|appear* in the $frame|come* in|emerge*|$going* in|{come*|$going*} into {view|the $frame}|show* up|arrive*} {from|from|on|at} the left {||side|edge|side of the $frame} |
  {make* its entrance|come* on screen|$going* into shot|come* into frame|pop* in} {from|via|through|over} the left {|edge|border|hand side}
ENTERS_RIGHT: >-
  {enter*|enter* the $frame|appear*|appear* in the $frame|come* in|emerge*|$going* in|{come*|$going*} into {view|the $frame}|show* up|arrive*} {from|from|on|at} the right {||side|edge|side of the $frame} |
  {make* its entrance|come* on screen|$going* into shot|come* into frame|pop* in} {from|via|through|over} the right {|edge|border|hand side}
LEAVES: >-
  {leave*|exit*} {|the $frame|the $frame} | {disappear*|vanish*} {||from view|from the $frame|from sight} | {go*|$going*} {out of|outside|off} {view|sight|the $frame} | depart* |
  {leave*|exit*|disappear*} {|the $frame} {at|through|by} the {top|bottom} | {go*|$going*} off screen | {disappear*|vanish*} @- behind $thing |
  {go*|$going*} {out of shot|out of frame|off the edge|off the edge of the $frame|out of the scene|off camera} | make* {its exit|an exit} |
  {end*|wind*} up {off screen|out of view|outside the $frame} | be* {gone|out of sight|no longer visible} by the end | {drop*|pass*|fade*} {out of sight|from view}
LEAVES_LEFT: >-
  {leave*|exit*|leave* the $frame|exit* the $frame|disappear*|vanish*|{go*|$going*} {out of|outside} {view|the $frame}} {to|to|on|at|by|through|from|towards} the left {||side|edge|side of the $frame} | exit* left |
  {$going*|go*|disappear*|vanish*} {off|past|over|beyond|out past} the left {edge|side|border|hand side|edge of the $frame} | {$going*|go*} {off screen|out of shot|out of frame|out} {to|on|via} the left
LEAVES_RIGHT: >-
  {leave*|exit*|leave* the $frame|exit* the $frame|disappear*|vanish*|{go*|$going*} {out of|outside} {view|the $frame}} {to|to|on|at|by|through|from|towards} the right {||side|edge|side of the $frame} | exit* right |
  {$going*|go*|disappear*|vanish*} {off|past|over|beyond|out past} the right {edge|side|border|hand side|edge of the $frame} | {$going*|go*} {off screen|out of shot|out of frame|out} {to|on|via} the right
ARRIVES: >-
  arrive* | arrive* | get* there | reach* {its place|its destination|the end|the goal|the finish} | finish* | come* | land* |
  {reach*|get* to|make* it to|arrive* at} {its spot|the spot|its stop|the end point|the finish line|the other side} | complete* its {run|trip|journey} | make* it there
FOLLOWS: >-
  {follow*|follow*|chase*|pursue*|trail*|tail*|hunt*} $object | {$going*|chase*|follow*} {behind|after|closely behind|right behind} $object | be* in pursuit of $object | lag* behind $object |
  {shadow*|stalk*|track*|hound*|tailgate*} $object | give* chase to $object | {tag*|trot*|come*|$going*} along {behind|after} $object | {keep*|stay*|be*} on the {heels|tail} of $object | $going* in the wake of $object |
  {keep*|go* on} {following|chasing|trailing} $object | {come*|go*|be*} after $object | {trail*|follow*} {along behind|in the tracks of|close behind} $object | {follow*|trail*} {behind|along|after} | bring* up the rear
LEADS: >-
  {lead*|precede*|guide*} $object | {be*||} {followed|followed|chased|pursued|trailed} by $object | $going* {ahead of|in front of} $object | {stay*|keep*} ahead of $object |
  {be*|be*|} {tailed|shadowed|stalked|hunted|tracked} by $object | {lead*|show*} the way for $object | have* $object @ {on its tail|behind it|in pursuit} |
  lead* {the way|from the front} | {$going*|be*} {out in front|in the lead|in front} with $object @ {following|behind it|trailing|in tow} | {run*|flee*} ahead of $object
OVERTAKES: >-
  {overtake*|overtake*|outrun*|outpace*|lap*} $object | {get*|pull*|draw*} ahead of $object | catch* up {with|to} $object | take* the lead from $object | overtake* |
  {surge*|forge*|$going*} ahead of $object | {outstrip*|outdistance*|leapfrog*} $object | leave* $object @ behind |
  {catch*|come*} up and {pass*|overtake*} $object | {race*|speed*|shoot*|blow*|zip*} {ahead of|clear of} $object | {come*|$going*} from behind {to pass|and pass*} $object | {beat*|out pace*} $object
OVERTAKEN: >-
  {be*|get*|} {overtaken|passed|outrun|outpaced} by $object | {fall*|drop*} behind $object | {be*|get*} overtaken | lose* the lead to $object |
  be* {left behind|outstripped|caught|lapped} by $object | let* $object @ {pass|by} |
  {end*|wind*} up {overtaken|passed|left behind} by $object | {get*|be*} {passed|left behind|caught up} | lose* {its lead|ground|the lead} | {get*|be*} {beaten|caught and passed} by $object
PASSES: >-
  pass* {||by|in front of|behind} $object | {$going*|go*} {past|past|by|right past} $object | cross* {paths with|in front of} $object | bypass* $object |
  {slip*|brush*|zoom*|sweep*} {past|by} $object | $go {past|alongside and past} $object
ACCOMPANIES: >-
  $going* {the same way as|in the same direction as|in the same direction as|along with|together with|alongside|in step with|side by side with|parallel to} $object |
  {accompany*|escort*|keep* pace with|keep* up with} $object | {share*|match*} the {direction|heading} of $object | $going* with the {flow|traffic|crowd}
OPPOSES: >-
  {go*|$going*} {the opposite way|the other way|in the opposite direction|in the opposite direction|in a different direction} {|to $object|from $object|to $object|of $object} |
  {go*|$going*} {against|opposite to|counter to|contrary to} {$object|the flow|the traffic|the direction of $object} | {go*|$going*} the wrong way | {be*|} headed {the other way|the opposite way} {|from $object}
APPROACHES: >-
  {approach*|approach*|near*|join*|meet*|reach*} $object | {$go|come*} {towards|toward|to|up to|closer to|over to} $object | {get*|draw*|come*} {closer to|near|close to|nearer to} $object | {head*|make*} for $object | close* in on $object |
  {close*|narrow*} the {gap|distance} {to|with|on} $object | {get*|draw*|edge*|creep*} {ever closer|closer and closer|nearer and nearer} to $object | $go {in the direction of|at|straight for|right up to} $object | {advance*|home* in|bear* down|move* in} on $object
RETREATS: >-
  {$go|back*|get*|pull*} away from $object | {flee*|escape*|retreat*|withdraw*|separate*|depart*} from $object | {leave*|avoid*|flee*} $object | distance* itself from $object |
  {put*|open*|increase*} {distance|space|the distance} {from|between itself and} $object | {shy*|edge*|draw*} {away|back} from $object | {keep*|get*} clear of $object |
  {get*|move*|drift*} {further|farther|further and further} {from|away from} $object | widen* the gap {to|with|from} $object | $go off from $object | part* {from|ways with} $object
FASTER: >-
  the fastest | $going* {fastest|the fastest|faster|most quickly|quickest|more quickly|at the highest speed|at top speed} | be* {the fastest|fastest|faster|the quickest} |
  {$going*|be*} {faster|quicker} than @aside {the others|the rest|the $creature} | have* the {highest|greatest} speed |
  $going* {along|by|on} {faster|quicker} than @aside {the others|the rest|the $creature} | set* the {fastest|quickest} pace |
  $going* {quickest|fastest|the quickest} of {all|the three|them all} | {outpace*|outrun*} {the rest|all the others|everyone} | be* {the speediest|the swiftest|in the biggest hurry}
SLOWER: >-
  the slowest | $going* {slowest|the slowest|slower|most slowly|more slowly|at the lowest speed|at a crawl} | be* {the slowest|slowest|slower} |
  {$going*|be*} {slower|more slowly} than @aside {the others|the rest|the $creature} | have* the lowest speed |
  $going* {along|by|on} slower than @aside {the others|the rest|the $creature} | take* its time |
  $going* {slowest|the slowest} of {all|the three|them all} | $going* at {the slowest pace|a snail 's pace|the gentlest pace} | {dawdle*|lag*} {|the most} | be* {the most sluggish|in no hurry}
MOST: >-
  $going* {most|the most|more|furthest|the furthest|the farthest|the longest way|a lot} | {cover*|travel*} the {most ground|greatest distance|longest distance} |
  $going* {more|further} than @aside {the others|the $creature} | be* the most active | {have*|show*} the {most|largest} {movement|motion} |
  {get*|go*|travel*} {the furthest|farthest|furthest of all} | {make*|have*|take*} the longest {trip|journey|path|route|run} | cover* {more ground|the most distance} | end* up furthest from where it started
LEAST: >-
  $going* {least|the least|less|the shortest way|very little|only a little} | {cover*|travel*} the {least ground|smallest distance|shortest distance} |
  $going* less than @aside {the others|the $creature} | be* the least active | {hardly|barely} move* | {have*|show*} the {least|smallest} {movement|motion} |
  {make*|have*|take*} the shortest {trip|journey|path|route|run} | cover* {less ground|the least distance} | {hardly|barely|scarcely} {budge*|shift*|go* anywhere|get* anywhere} | $going* {just a tiny bit|only slightly|the smallest amount|only a short way}
