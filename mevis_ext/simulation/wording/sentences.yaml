# How people put sentences together. The notation is in __init__.py.
sentence: "%62 $description | %15 $terse | %8 $request | %4 $question | %3.5 $joined | %2.5 $excepting | %1.5 @foreign $foreign"
description: "%72 @1 $said | %11 @many $said | %7 @2 $said | %5 @all $said | %2.5 @3 $said | %2.5 {@4 $said|@5 $said|%.5 {@6 $said|@7 $said|@8 $said|@9 $said|@10 $said}}"
said: >-
  %20 $subject | %60 $subject $tensed | %1 $determiner {@noun {$word*n|@named $name*n}} {@ing @MOVES $going*} {|$tail} | %4 $subject $tensed $aside | %3.5 @1 the $ranked @plain $event {|||$tail} | %1.5 $opening , $subject {|$tensed} | %2 @1 $among | %1.5 @1 @ing $predicate |
  %1.2 $subject {that|which|who} be*s {@ing $activity} {|,} {@s $clause|@past $clause} | %1 $subject {|that|which} $object_clause | %2 $subject $tensed {|,} {@LEADS followed by} $object |
  %2.5 $subject {@ing $clause} , {@ing $clause} {|, {@ing $clause}|and {@ing $clause}}
subject: >-
  %20 $phrase | %10 $phrase $attribute | %2 $phrase $attribute {||,|and} $attribute | %1.3 $owner {||$adjective} $belonging {||$attribute} | %1.3 $determiner {||$adjective} $belonging {@WITH {of|of|on|worn by|held by|belonging to}} $object |
  %.8 $pronoun {|$attribute} | %.9 $member | %.25 {|the|a} {part|piece|slice|half|portion|bit} of {|the|a} $noun {|$attribute} |
  %.3 @all {$each_owner {@WITH 's} {|||$adjective} $each_belonging|{the|the|} $each_belonging {@WITH {of|of|on}} $each_owner}
each_owner: "@other @all {@noun @person {everyone|everybody|anyone|anybody}|{each|every} @singular {|||$adjective} $creature}"
each_belonging: "%2 @singular $belonging | $belonging"
phrase: >-
  %12 $determiner $noun | %9 $determiner $adjective $noun | %2.5 $determiner $adjective {||||,} $adjective $noun | %.4 $determiner $adjective $adjective $adjective $noun |
  %2.2 $determiner $moving_adjective {||$adjective} $noun | %.4 $determiner $adjective $moving_adjective $noun | %.2 {@all {every|each} {||$adjective} {@singular $noun}}
pronoun_1: "@noun {%2 @person {someone|somebody|whoever}|@man {he|him}|@woman {she|her}|%2 @any {it|something|whatever}}"
pronoun: "@all @noun {%3 @person {everyone|everybody|anyone}|@any {everything|anything|all}}"
member_1: "{the {$size|$side_adjective|$moving_adjective} {||one}|one|the {$ranked_adjective|@FIRST first|@LAST last} {||one}} of {the|the|} {@plural {|two|two|three} {||$color} $noun} {|$attribute}"
member: "$determiner $noun"
among: "{among|amongst|out of|of|between} the {|two|three|four} {@plural {||$adjective} $noun {|||@ing $clause}} {,|,|} {the one {$attribute|$tensed|$tensed}|the {$side_adjective|$size|$moving_adjective|$color} {one|one|}}"
owner: "%4 {@other {%3 the|a|} {||$adjective} $creature} @WITH {%4 's|s} | @other @noun {@man his|@woman her|@any its|@person their}"
belonging: "%3 @noun @part {$garment*n|$accessory*n|$part*n} | %2 @noun @thing $gadget*n | $noun"
opening: "{@ing $clause} | $attribute | {in|inside|on|at} the $scene | {@EARLY {initially|at first}}"
object_clause: >-
  {@other {the|a} {|$adjective} $creature} {@UNDER {is riding|rides|is sitting on|sits on|is standing on|is lying on}|%2 @WITH {is holding|holds|is wearing|wears|is carrying|is using|is pushing|is pulling|is playing with|is eating|throws|is hanging on|is feeding}|@LEADS {follows|chases|is chasing}|%.5 @OVERTAKEN {overtakes|passes}}

# Another object.
object: >-
  %10 @other $another | %2 @other {%3 @many $another|@2 $another} | %2 @other {{another|the other|a second} {@noun @any one}|the @noun @any {others|other|rest}|@noun @any {others|another|it|them|each other}|its @noun @any companion|the other two} |
  %1.5 @other $another $attribute | %1.2 @other {a|the|another|} $human $wearing | %.8 @other $another {|that is} {@ing $event} | %.8 @other {the|a} {||$adjective} $creature {%3 's|s} {@aside {|left|right} {hand|hands|head|back|lap|arm|shoulder|mouth}}
another: "%5 {%3 the|%3 a|another|the other|} {%4 |%2 $adjective|%.8 $moving_adjective} {%3 $creature|%2 $noun} | %.3 {his|her|its} $noun"
another_many: "{the|the other|other|some|} {||$adjective} {%3 $creature|$noun}"
another_2: "{two|the two|two other} {||$adjective} $creature"
thing: "@other {%3 the|%3 a|%1.5 |its|his|her|some} {%3 |$color|%.6 $adjective} {%4 @noun @thing $gadget*n|%3 @noun @named $name|@noun $word|%2 $creature|%.4 {@noun @thing {bowl|glass|cup|plate|bottle|box|bag|pile}} {@aside of {||$color} {$word|$name}}}"
clothes: "@other {%3 a|the|%3 } {%2 |%5 $color|$color and $color|@LOOKS $plain_adjective|$color {@LOOKS $plain_adjective}} @noun @part {%3 $garment|%2 $accessory}"
body: "@other {|a} {%2 $color|@LOOKS {ivory|long|short|curly|big|blond}} @noun @part $part"
own_part: "{its|his|her|the|their} {||||left|right|front|back} {head|head|leg|legs|paw|hand|hands|arm|tail|wings|foot|mouth|body|neck|ears|back}"
setting: "{%3 the|a|} {%5 |{busy|wet|narrow|green|blue|white|large|small|wooden|grassy|rocky}} $scene"

attribute: >-
  %14 $place | %7 $wearing | %8 {%12 |right|just|directly|immediately} $relation | %3 {on|in|at|by|near|inside|against|in front of|behind|next to|under} $setting | %1.5 $any_rank | %1.5 @LOOKS {facing|looking|pointing} {$side|to the $side|the camera|away|forward|us|down|up|at the camera} |
  %.7 in the $side {lane|hand lane} | %1 @LOOKS with $own_part {up|down|raised|open|straight|turned away|pointing $side|to the camera|towards us|in the air} | %1.5 @LOOKS {in|at|on|with|of|for|by|during} {the|a|its|} $word |
  %.4 @LOOKS {on its {back|side}|upside down|side by side|face to face|in {close proximity|a row|pairs|profile|full view|the way|focus}|{with {the|} number|marked|numbered} {7|12|33|4|18|50}|cut off|partly hidden} | %.5 {that be*s|who be*s|} @not not {$color|$place|$wearing}
side: left | right
frame: frame | picture | screen | image | video | scene | shot | view | photo | group
viewer: "%3 the camera | us | the viewer | me | the lens | the screen | the foreground | the front"
of_frame: "%5 | of the $frame"
place: >-
  %9 {||||positioned|located|situated} $sideways | %2.5 {in|at|on} {%4 the|} $height $across {||corner|side} $of_frame | %2 {at|on|in} {%4 the|} {@TOP {top|very top}|@BOTTOM {bottom|very bottom}} $of_frame |
  %3 @MIDDLE {%6 {in|in|at} {%4 the|} {middle|center|centre} {%5 |position|of the $frame|of the {two|others|row}}|{in between|between {the other two|two others|the others}}} |
  %3 @FRONT {%3 in front|in the front|at the front|up front|in the front {row|position}|on the front|at the very front} {%5 |$sideways} | %2.5 @BACK {%2 in the back|at the back|in back|%1.5 behind|at the rear|in the rear|in the back row|behind the others} {%5 |$sideways} |
  %2 @NEAR {%2 in the foreground|{nearest|closest|closer|nearest to|closest to|closer to|near|close to} {the camera|us|camera|you|the viewer}|up close} | %2 @FAR {%2 in the background|in the distance|far away|further back|{farthest|furthest|far|farther|far away} from {the camera|us}} |
  %1.5 @FIRST {in the lead|in the {lead|leading|first|foremost|head} {position|place|spot}|in first place|at the {head|forefront|front} of the {line|queue|group|race|pack|formation}|ahead|ahead of the {others|rest}|at the forefront} |
  %1.2 @LAST {in {|the} last {place|position}|at the {end|tail|tail end|back|rear} of the {line|queue|group|race|pack}|in the {final|trailing|rearmost} position|at the very end} |
  %.6 @FIRST {@skip1 in {|the} $nth {place|position}|%.5 @skip2 in {|the} $nth {place|position}} | %1.4 {in|on|at} the $across {$scene|cage|position|spot|corner} | %.6 {@BIG {of|with} the {largest|biggest} size|@SMALL {of|with} the smallest size}
sideways: >-
  @LEFTMOST {%6 {%4 on|to|at|in} {%4 the|} {%5 |far|very|extreme} left {%4 |side|hand side|edge} $of_frame|{furthest|farthest|most} to the left|on our left} |
  @RIGHTMOST {%6 {%4 on|to|at|in} {%4 the|} {%5 |far|very|extreme} right {%4 |side|hand side|edge} $of_frame|{furthest|farthest|most} to the right|on our right}
wearing: >-
  %7 {@WITH {%3 in|%3 wearing|%2 with|dressed in}} $clothes {%4 |{and|and|,} $clothes|%.3 on} | %3 {%3 in|wearing|dressed in|all in} $color {%4 |and $color} | %1.2 {@WITH with} $body | %.8 {@not @WITH {without|with no|not wearing}} {$clothes|%.5 $thing}
relation: >-
  %3 {@WITH {%3 with|holding|carrying|in|attached to|touching|inside}} {%2 $thing|$object} | %2.5 {@ON {%4 on|on top of|on the back of|above|over|atop|riding}} {$thing|$object} | %1 {@UNDER {%2 under|below|beneath|underneath}} {$thing|$object} |
  %3 {@BESIDE {%3 next to|beside|%2 near|by|close to|closest to|nearest to|nearest|alongside|adjacent to|among|across from}} {$thing|$object} | %.5 {@BESIDE between} $object {@BESIDE and} $object |
  %1.2 {@LEFT_OF {to the|on the|at the|} {||||far} left {|||side|hand side} of} $object | %1.2 {@RIGHT_OF {to the|on the|at the|} {||||far} right {|||side|hand side} of} $object | %1.5 {@AHEAD_OF {%3 in front of|ahead of|before}} $object | %2 {@BEHIND {%5 behind|in back of|at the back of}} $object |
  %.3 {@not @BESIDE {far from|farthest from|apart from|not next to}} $object | %.4 {@UNDER with} {@other a $human {||$wearing}} {@UNDER {on it|riding it|on top|on its back}}

# What it does.
tensed: >-
  %6 @ing {%4 |be*s|{that|which|who} be*s|%.4 be*past|%.2 that 's|%.3 ,} $predicate | %4 @s {%2 |%2 that|which|who} $predicate | %2.2 @past {%2 |%2 that|which|who} $predicate | %.4 @done {that|which|who} {have*s|had} $predicate |
  %1 {%2 |be*s|that be*s} {%2 |being} $passive {||and {@ing $clause}} | %.8 {be*s|{that|which|who} be*s} {%3 $attribute|$color|the {$size|$side_adjective} {|one}} {|||{and|} {@ing $clause}}
passive: >-
  %2 {@WITH {held|fed|pushed|carried|touched|petted|pulled|worn|used|led|towed|thrown|kicked|washed|driven|eaten|attacked|played with} by} $object | {@UNDER {%3 ridden|rode|mounted|sat on} by} $object | %.7 {@STILL parked} {|$attribute} |
  %1 @LOOKS {held|fed|petted|ridden|pushed|pulled|used|carried|touched|washed|driven|worn|played with|filmed} {||$tail} | %.5 {@RESTS {seated|perched}} $attribute | {positioned|located|placed|tied|hidden|covered|surrounded} $attribute
predicate: >-
  %15 $act | %4 $act {%3 and|but|, and|,} $act | %1 $act {while|,|} {@ing $clause} | %.5 $act {@not @ing {%3 without|without ever|instead of|rather than} $event} |
  %.25 @not {make*|take*|show*|do*} no {@TURNS {turn|turns|change of direction}|@STOPS {stop|stops}|@JUMPS {jump|jumps}|@TURNS_LEFT left turn|@TURNS_RIGHT right turn} |
  %.7 {$STILL|$activity} {|,} @not @MOVES {without|with no} {moving|moving|{|any} {movement|motion|change|displacement|change {in|of} position}|{changing|shifting} {|its|his|their} {position|positions|place}} | %.25 @not neither $clause nor $clause | %.6 {$RESTS|$activity|$MOVES} {@ing $activity} | %.3 $act {as|while} it {@s $clause} |
  %3 {%4 |first|initially|at first} {@step1 $act} {%5 |first|at first|for a while} $then {@step2 $act} | %1 {||first|initially} {@step1 $act} {,|,|and|$then} {@step2 $act} {and|, and|$then|$then} {@step3 $act} |
  %.8 {@step1 $clause} {before|prior to} {@step2 @ing $clause} | %.3 {@step1 $clause} {before|until} it {@step2 @s $clause} | %.6 {@step2 $clause} after {@step1 @ing $clause} | %.3 {@step2 $clause} {after having|once it has|after it has} {@step1 @done $clause} |
  %1.6 {@step1 $way_taken} {|||first|at first} {%3 $then|before|and back} {@step2 $way} | %.4 $way_taken {and|or} $way | %.6 {%2 $way_taken|$MOVES} $but_not @not $way {%4 |{or|nor} $way} | %.15 {@step1 $TURNS_LEFT} $then {@step2 @TURNS_RIGHT right} | %.15 {@step1 $TURNS_RIGHT} $then {@step2 @TURNS_LEFT left} |
  %1 @EARLY {%3 {$clause|$place|%.2 $denied} $early|$early_adverb {$clause|$place}} | %1 @LATE {%3 {$clause|$place|%.2 $denied} $late|$late_adverb {$clause|$place}} | %1.3 $event $when
act: "%10 $clause | %5 $clause $tail | %1.5 $lead_in $clause {|$tail} | %1.6 $denied"
denied_ing: "@not {%3 not|%2 never|no longer|not once|at no point} $clause"
denied_s: "@not {%3 {do*|do*} {not|not|n't} @plain $clause|%2 never $clause|%.3 fail* to @plain $clause}"
denied_past: "@not {%2 did {not|n't} @plain $clause|%2 never {|||once} $clause|%.3 refused to @plain $clause}"
denied: "@not {not|n't|never} $clause"
clause: "%36 $activity | %50 $event | %11 $interaction | %4 {$FASTER|$SLOWER|$MOST|$LEAST}"
event: >-
  %3 $MOVES | $WAITS | $STOPS | $STARTS | %2 $LEFT | %2 $RIGHT | $UP | $DOWN | $NEARER | $AWAY | $TURNS_LEFT | $TURNS_RIGHT | $TURNS_BACK | $CIRCLES | $JUMPS | %.7 $SPEEDS_UP | %.7 $SLOWS_DOWN | %2 $STILL | $STRAIGHT | $TURNS |
  %.7 $SIDEWAYS | %.4 $VERTICALLY | $ENTERS | $ENTERS_LEFT | $ENTERS_RIGHT | $LEAVES | $LEAVES_LEFT | $LEAVES_RIGHT | %.7 $ARRIVES
interaction: $FOLLOWS | $LEADS | $OVERTAKES | $OVERTAKEN | $PASSES | $ACCOMPANIES | $OPPOSES | $APPROACHES | $RETREATS
way_taken: "%2 $LEFT | %2 $RIGHT | $UP | $DOWN | $NEARER | $AWAY | %.5 $SIDEWAYS | %.3 $VERTICALLY"
way: "%2 @LEFT $way_LEFT | %2 @RIGHT $way_RIGHT | @UP $way_UP | @DOWN $way_DOWN | @NEARER $way_NEARER | @AWAY $way_AWAY | %.5 @SIDEWAYS $way_SIDEWAYS | %.3 @VERTICALLY vertically"
RESTS: "%3 sit* | %3 stand* | %2 lie* | lay* | sleep* | rest* | perch* | crouch* | lean* | recline* | {sit*|lie*} down | stand* by"
activity: >-
  %5 @LOOKS $deed* | %3 @LOOKS $word* {%3 |{on|at|with|in|from|off} {the|a|its} {$word|$scene}} | %2.5 @BESIDE {%3 $word* {||from|at|with|on|off}|{get*|step*|climb*} {off|out of|into|down from}} {$thing|$object} |
  %4 $RESTS {|%2 $attribute} | %2.5 {@RESTS {sit*|stand*|lie*|perch*}} {@ON on} {$thing|%.4 $object} | %3.5 {@ON {%5 ride*|ride* on|ride* in|mount*|surf* on|balance* on|climb* on}} {$thing|%.4 $object} {||$place} |
  %7 {@WITH {||||||tightly|gently} {%3 hold*|%2 eat*|carry*|push*|pull*|touch*|lick*|bite*|sniff*|kick*|throw*|catch*|hit*|feed*|drive*|attack*|groom*|hug*|open*|drop*|lift*|use*|chew*|tow*|grab*|grip*|scratch*|wash*|steer*|pet*|swing*|cut*|have*|{play*|fight*|interact*} with|{pick*|put*|hold*|take*} {up|down|out}|hang* {on|from}}} {%2 $thing|$object} |
  %2.5 {@WITH {%3 wear*|have*|sport*|feature*|possess*|bear*}} {%3 $clothes {||and $clothes}|$body} | %1 {@BESIDE {watch*|look* at|face*|observe*|talk* to|stare* at|point* at|bother*}} {$thing|$object} |
  %3 @LOOKS {look*|face*|point*|lean*|glance*|stare*} {$side|to the $side|towards the $side|up|down|away|back|around|forward|ahead|at the camera|towards the camera|in the opposite direction} |
  %3.5 @LOOKS {raise*|lower*|turn*|move*|shake*|lift*|bend*|swing*|wag*|flap*|tilt*|stretch*|stick*|open*|lick*|wave*} $own_part {%3 |up|down|to the $side|around|back|forward} | %1 @LOOKS {bend*|stand*|get*|wake*|crouch*|roll*|turn*} {down|up|over} |
  %1.5 be* $attribute | %1.5 @LOOKS {start*|begin*|stop*|keep*|finish*|continue*} $deed*ing | %.7 @LOOKS {start*|begin*|try*} to $deed | %1.5 @LOOKS $deed* {on|at|with|in|from} {the|a|} {$word|$scene} | %.4 {switch*|change*} {lanes|to the $side lane} |
  %1.2 @LOOKS {do*|perform*|make*} {a trick|tricks|a stunt|a pose|a face|yoga|a wheelie|a show} | %2 @LOOKS {use*|enjoy*|show*|take*|make*|get*|keep*|find*|check*|observe*|watch*|support*|press*|consume*|share*|attempt*|engage* in|take* part in} {a|the|its|some} {%2 $word|performance|show|meal} |
  %.6 @LOOKS use* $own_part to $deed | %.5 {@EARLY {start*|begin*|start* out|start* off} $place} | %.4 {@LATE {finish*|end* up} $place}
deed: >-
  %3 eat | %2 play | drink | look | fight | talk | graze | dance | smile | bark | wave | sing | cook | read | work | perform | struggle | yawn | stretch | kneel | exercise | pose | juggle | nibble | peck | sniff | lick | chew | dig | feed | clean | wrestle | clap | watch | forage | box | laugh
tail: >-
  %6 {at|on|in|through|along|across|into|onto|down|up|from|over|off} $setting | %4 $attribute | {onto|into|from|in} the {$side|$side most|middle|next} {lane|road|street} | %.6 {on|of} the $side {|side} of the $scene |
  %1.2 {in place|on the spot|in the same spot|a short distance|for a short distance|from {its|their|his} {original|initial} {position|spot|place}|{by|beside|on} the {roadside|side of the road|curb}|in {different|various|all} directions} |
  %2 {a little|slightly|briefly|again|for a moment|at some point|all the time|throughout|together|a few steps|the whole time|anywhere|a bit|once|twice|right away|steadily|halfway|at all|alone} |
  {in|with|for|during|through} {the|a} $word | {to|in order to} @LOOKS $deed | {for the whole|during the|throughout the|for the entire|for most of the|midway through the} {clip|video|shot} |
  {from start to finish|the entire time|at a steady pace|in a $word manner|on its own|in unison|for good|all the way}
lead_in: "%6 {suddenly|gently|currently|simply|gracefully|gradually|abruptly|constantly|actually|just|only|ever|also|clearly|steadily|still} | @SLOWER slowly | @FASTER quickly"
aside: >-
  @aside {%3 {after|before|while|as|when} {the|a|another} {|$adjective} $creature @s $event | {while|as} {the others|the rest|the other two} @many @s $event | from a stop | with its lights on | %2 {with|while} {other|some|the} {@many $creature} @ing $clause}

# As people label photographs: no articles, and no verbs.
terse: >-
  %5 $terse_place $noun | %4 $noun $terse_place | %4 $noun $place | %2 $terse_place | %1 $place | %1 $any_rank {|$noun} | %1 $noun $any_rank | %2 $adjective $noun $terse_place | %1.5 $terse_place $adjective $noun | %2.5 $human {$worn|$color} {||$terse_place|$place} |
  %3 $worn {%2 |$terse_place|$place|$human} | %1 $terse_place {|$human} $worn | %.8 $color {|$terse_place|$place} | %2 $human $wearing {$terse_place|$place} | %1.5 $noun {$terse_place|$place} {$wearing|$relation|@ing $activity} | %2 {@1 $noun|%.3 @many $noun} |
  %.3 {@FRONT front row|@BACK back row|@TOP top {row|shelf}|@BOTTOM bottom {row|shelf}} {$any_rank|$terse_place} {|$noun} | %.5 $wearing {|$place} | %.6 @skip1 {{@LEFTMOST $nth} $noun @LEFTMOST $from {|the} left|{@RIGHTMOST $nth} $noun @RIGHTMOST $from {|the} right} | %.7 {the|a} {@skip1 $counted|%.6 @skip2 $counted|%.5 @skip0 $counted|%.3 @skip3 $counted} {|$tensed}
counted: "{@LEFTMOST $nth} {||$color} $noun @LEFTMOST $from the left | {@RIGHTMOST $nth} {||$color} $noun @RIGHTMOST $from the right | %.4 {@TOP $nth} $noun @TOP from the top | %.4 {@FRONT $nth} $noun @FRONT from the front"
terse_place: "%6 $across | %2 $height | %2 $depth | %2.5 $height $across {|||corner} | $across $height | $depth $across | $across $depth | %2 @MIDDLE {middle|center} | %.6 {@MIDDLE {middle|center}} {$across|$height|$depth}"
worn: "@other {%5 $color|$color {|and} $color|@LOOKS {striped|plaid}} @noun @part $garment"

# What is not description.
request: "{@skip {%3 |please|could you|can you|can you please|i want to|i 'd like you to|i need to|let 's|help me|hey ,|now|just} $command {%6 |only|just}} $description {@skip {%5 |please|, please|, thanks|for me|out|in {the|this|my} {video|clip|footage|photo}}}"
command: >-
  %3 segment | %2 find | %2 blur | %2 track | select | highlight | show | show me | mask | mask out | pixelate | remove | hide | isolate | outline | locate | detect | identify | extract | erase | follow | mark | cut out | crop | pick | get | give me |
  focus on | zoom in on | look for | point to | black out | rotoscope | label | censor | keep | i 'm looking for | i want | there is | do you see
question: >-
  %3 {@skip {where is|where 's|is there}} @1 $subject {|@ing $clause} | {@skip {where are|are there|are there any}} @many $subject {|@ing $clause} | %4 {@skip {which|what}} {%3 @1 $asked|@many $asked} |
  %2 {@noun @person who} {{@skip is} {@ing $predicate|$attribute}|@s $clause} | {@noun @any what} {@skip is} {@ing $clause|$attribute} | %.6 {@noun @any what} {@skip is} {@other the $creature} @WITH {holding|carrying|wearing|eating} | {@skip which {|one} of the} {@plural $noun} {@skip is} {@ing $clause|$attribute}
asked: "$noun {{@skip be*s} {%2 @ing $predicate|$attribute|$color|the $size}|@s $predicate}"
joined: "%4 $one_or_more {@and and} $one_or_more {%2 |@ing $clause} | %1.5 {@1 $phrase $place} {@and and} {@1 the $noun $place} | %.7 $one_or_more {@and ,} $one_or_more {@and and} $one_or_more | %.7 {@1 the $noun @ing $event} {@and and} {@1 the $noun @ing $event}"
one_or_more: "%4 @1 {%3 the|a|} {||$adjective} $noun | @many {the|} {||$adjective} $noun | %.3 @2 two $noun | %.3 @all all {|the} $noun"
excepting: >-
  {%3 @all {%3 $phrase|$pronoun}|@many $phrase|%.7 @1 the $noun} {||||@ing $event} {@except {|,} {%3 except|except for|excluding|apart from|other than|but not|but|, not}} {%3 @1 the {$adjective $noun|$noun {|$attribute}|{$adjective|$moving_adjective} {@noun @any one}|{@noun @any one} {$attribute|@ing $event}}|@many the {|$adjective} $noun|%.4 @1 the {|$adjective} $creature 's}

# Any other language, of which it reads no grammar.
foreign: "{%3 $article|} $foreign_word {|$foreign_word} {|$article $foreign_word|$foreign_word}"
article: der | die | das | ein | eine | mit | im | auf dem | le | la | les | un | une | des | avec | sur le | qui | el | los | una | con | en la | del | il | gli | che | o | uma | com | de | het | een | met | och | ett | bir
foreign_word: >-
  hund | katze | mann | frau | schwarze | rote | kleine | vogel | pferd | fahrrad | läuft | rechts | chien | voiture | homme | femme | oiseau | cheval | noir | rouge | gauche | droite | garçon | perro | gato | coche | hombre | mujer | niño | pájaro | negro | rojo | izquierda | derecha |
  uomo | donna | gatto | macchina | rosso | sinistra | cachorro | homem | mulher | carro | vermelho | hond | vrouw | zwarte | fiets | kvinna | köpek | araba | kırmızı | pies | samochód | czerwony | собака | человек | машина | красная | слева | женщина | 黑狗 | 左边的人 | 红色的车 | 一只鸟 | 男人 |
  赤い車 | 左の犬 | 女の子 | 강아지 | 왼쪽 | 자동차 | كلب | سيارة | الرجل | कुत्ता | आदमी | σκύλος | γυναίκα | כלב | chó | người
