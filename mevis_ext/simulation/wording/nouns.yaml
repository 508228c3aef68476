# Nouns by their kind, and the words that stand before them. The notation is in __init__.py.
plurals: >-
  have:has man:men woman:women gentleman:gentlemen policeman:policemen fisherman:fishermen person:people child:children goose:geese mouse:mice wolf:wolves calf:calves knife:knives
  leaf:leaves scarf:scarves shelf:shelves loaf:loaves foot:feet tooth:teeth sheep:sheep fish:fish goldfish:goldfish deer:deer aircraft:aircraft bison:bison ox:oxen cattle:cattle
  jeans:jeans pants:pants shorts:shorts trousers:trousers glasses:glasses sunglasses:sunglasses goggles:goggles clothes:clothes tomato:tomatoes potato:potatoes
noun: >-
  %22 $human | %22 @noun @animal $animal*n | %12 @noun @vehicle $vehicle*n | %13 @noun @thing $gadget*n | %5 @noun @part {$garment*n|$accessory*n|$part*n} | %.8 @noun @scenery $scene*n |
  %10 @noun @named $name*n | %2 @noun $word*n | %4 @noun @any {%5 one*n|object*n|thing*n|item*n} | %.8 {@LOOKS $name} {$creature|@noun @thing $gadget*n} | %1 {@LOOKS $word} $creature
creature: "%3 $human | %4 @noun @animal $animal*n | %3 @noun @vehicle $vehicle*n"
human: >-
  %9 @noun @person $somebody*n | %3 @noun @person person*n | %6 @noun @man {%6 man*n|%3 guy*n|gentleman*n|male*n|dude*n|father*n|dad*n|groom*n|policeman*n|fisherman*n|fellow*n|grandpa*n|husband*n} |
  %4 @noun @woman {%6 woman*n|%3 lady*n|female*n|mother*n|mom*n|bride*n|waitress*n|grandma*n|gal*n|wife*n|ballerina*n} | %1.5 @noun @boy {%6 boy*n|lad*n|son*n|schoolboy*n} |
  %1.8 @noun @girl {%6 girl*n|daughter*n|schoolgirl*n} | %1.5 @noun @child {%3 child*n|%3 kid*n|%2 baby*n|toddler*n|infant*n|youngster*n} |
  %.4 {@LOOKS female} @noun @woman $somebody*n | %.4 {@LOOKS male} @noun @man $somebody*n | %.8 {@LOOKS {tennis|baseball|soccer|football|hockey|police|race|street|bike|horse|bmx|bus|circus}} @noun @person $somebody*n
somebody: >-
  %3 individual | %3 player | %3 rider | %2 cyclist | %2 motorcyclist | biker | bicyclist | runner | skater | skateboarder | skier | snowboarder | surfer | dancer | driver | pedestrian | human | figure | adult |
  athlete | batter | catcher | umpire | ump | pitcher | referee | goalkeeper | coach | jockey | boxer | fighter | wrestler | swimmer | diver | climber | hiker | walker | jogger | racer | gymnast | performer | singer |
  musician | trainer | keeper | farmer | worker | officer | cop | soldier | guard | chef | cook | waiter | doctor | nurse | teacher | student | tourist | passenger | spectator | onlooker | bystander | customer |
  vendor | speaker | presenter | pilot | skydiver | paraglider | kitesurfer | cowboy | clown | teenager | teen | owner | photographer | firefighter | competitor | opponent | participant | equestrian | blonde | brunette | acrobat | breakdancer | judoka | cameraman | matador | observer | viewer
animal: >-
  %4 dog | %4 cat | %3 horse | %3 cow | %3 sheep | %3 bird | %3 fish | %2 bear | %2 elephant | %2 zebra | %2 giraffe | %2 monkey | %2 rabbit | %3 animal | creature | pet | puppy | kitten | kitty | bunny | goat | pig | piglet | panda | giant panda |
  polar bear | duck | duckling | goose | swan | chicken | hen | rooster | chick | parrot | pigeon | eagle | owl | penguin | flamingo | seagull | heron | mallard | ostrich | turkey | goldfish | shark | whale | dolphin | seal | sea lion |
  turtle | tortoise | lizard | snake | crocodile | frog | snail | crab | spider | bee | butterfly | insect | tiger | lion | leopard | cheetah | wolf | fox | deer | camel | llama | donkey | pony | foal | bull | ox | calf | cattle | yak | bison |
  buffalo | lamb | cub | ape | gorilla | chimpanzee | primate | feline | canine | rhino | hippo | kangaroo | koala | squirrel | raccoon | otter | hamster | mouse | rat | hedgehog | guinea pig | antelope | poodle | retriever | terrier | reptile
vehicle: >-
  %6 car | %3 truck | %3 bus | %3 vehicle | %3 bike | %2 motorcycle | %2 bicycle | %2 boat | %2 train | %2 plane | %2 airplane | van | suv | sedan | pickup | pickup truck | pick up truck | wagon | station wagon | jeep | minivan | hatchback | coupe | taxi | cab | lorry |
  automobile | ambulance | fire truck | race car | tractor | trailer | motorbike | moped | scooter | cycle | moto | go kart | kart | cart | carriage | tram | locomotive | ship | yacht | kayak | canoe | ferry | sailboat | raft | jet | aircraft | helicopter | drone | stroller | wheelchair
gadget: >-
  %2 ball | frisbee | kite | skateboard | surfboard | snowboard | board | ski | racket | tennis racket | bat | paddle | stick | rope | leash | string | wire | chain | pole | parachute | sail | balloon | flag | toy | doll | teddy bear | umbrella | suitcase | box | basket | bucket |
  barrel | tire | wheel | door | window | handle | mirror | number plate | license plate | logo | sign | stop sign | traffic light | lamp | light | hydrant | parking meter | bench | %2 chair | couch | sofa | bed | table | desk | stool | shelf | cabinet | pillow | blanket | towel | rug | curtain |
  toilet | sink | oven | stove | fridge | microwave | tv | monitor | screen | laptop | computer | keyboard | remote | phone | cell phone | cellphone | camera | clock | book | paper | pen | knife | fork | spoon | gun | sword | hammer | tool | brush | toothbrush | guitar | microphone |
  %2 bottle | %2 cup | mug | glass | wine glass | jar | can | %2 bowl | %2 plate | dish | tray | pan | pot | kettle | vase | plant | flower | leaf | tree | bush | rock | stone | log | marble | cone | food | fruit | vegetable | apple | orange | banana | lemon | carrot | broccoli | tomato | potato |
  %2 pizza | %2 sandwich | burger | hot dog | hotdog | bread | toast | %2 cake | %2 donut | doughnut | pastry | cookie | egg | meat | salad | drink | beer | coffee | slice | piece | building | house | tower | statue | tent | swing | ladder | ramp | hurdle | net | saddle | carriage | coach car | compartment | cloth | hose | lasso | whip | kite string | cable | strap | hoop | lid | spout | straw | meal | seat
garment: >-
  %8 shirt | %2 t shirt | tshirt | %2 top | %3 jacket | %2 coat | %2 dress | %2 suit | %2 jersey | sweater | hoodie | sweatshirt | blouse | vest | tank top | uniform | outfit | clothes | robe | apron | skirt | %2 pants | %2 shorts | %2 jeans | trousers | wetsuit | kimono | gown | leggings | swimsuit | costume | cardigan | overalls
accessory: >-
  %4 hat | %3 cap | %3 helmet | glasses | sunglasses | goggles | mask | scarf | tie | glove | shoe | boot | sneaker | sock | belt | watch | necklace | bracelet | collar | harness | backpack | bag | handbag | purse | sleeve | hood | headband
part: >-
  %3 head | %3 face | %3 hand | %2 leg | %2 arm | %2 hair | foot | finger | knee | shoulder | eye | nose | mouth | ear | beard | ponytail | neck | body | paw | tail | wing | beak | horn | tusk | mane | trunk | fur | skin | stripe | spot
scene: >-
  %2 road | %2 street | intersection | junction | crossing | highway | lane | traffic light | field | grass | %2 water | pond | river | lake | sea | ocean | pool | sky | air | floor | %2 ground | room | track | path | trail | pavement | sidewalk | beach | sand | dirt | hill |
  slope | mountain | bridge | snow | forest | yard | park | garden | parking lot | runway | cage | enclosure | tank | stage | court | wall | fence | railing | stair | wave | kitchen | shade | sunlight | crowd | scenery

adjective: >-
  %9 $color | %1.2 $color {and|and|and|,||with} $color | %2 $size | %5 $side_adjective | %.8 $ranked_adjective | %5 @LOOKS {%4 $plain_adjective|$word} | %1.2 {other|only|single|same|lone|main|whole} | %.5 @RESTS {sitting|standing|sleeping|seated|lying|resting|perched} |
  %.5 @LOOKS {$color_word {haired|shirted|faced|striped|spotted|tailed}|{left|right|front|forward} facing|middle aged|{short|long} {haired|sleeved}|mid {size|sized}} | %.3 $size sized | %.2 {@not non $color}
color: "%6 $shade | {light|dark|bright|pale|deep} $shade | %.5 $shade {colored|coloured|color}"
shade: >-
  %3 @black {%6 black|dark} | %3 @white {%8 white|cream} | %2 @grey {%3 grey|%3 gray|%2 silver} | %2 @brown {%5 brown|tan|beige|khaki} | %3 @red {%7 red|maroon|crimson|reddish} | %1.3 @orange orange |
  %1.5 @yellow {%5 yellow|golden|gold} | %1.7 @green {%8 green|olive|lime} | %3 @blue {%8 blue|navy|navy blue|teal|turquoise} | @purple {%5 purple|violet} | @pink {%8 pink|magenta}
color_word: black | white | brown | grey | red | blue | dark | blond
size: "@BIG {%2 big|%2 large|larger|bigger|biggest|largest|huge|tall|taller|tallest} | @SMALL {%2 small|smaller|smallest|%2 little|tiny|shorter|shortest|baby}"
plain_adjective: >-
  young | old | older | elderly | adult | striped | spotted | plaid | checkered | colorful | wooden | metal | plastic | shiny | fluffy | furry | long | heavy | fat | thin | round | open | closed | empty | full | wet | dirty | rusty | broken | blurry | wild |
  bald | blond | blonde | bearded | shirtless | smiling | eating | playing | fighting | dancing | grazing | drinking | talking | partial | hidden | sliced | stuffed | toy | police | sports | delivery | cargo | double decker | compact | chocolate | playful
side_adjective: >-
  %4 $across | %3 $depth | %2 $height | %1.5 $height $across | %.7 $depth $across | %.4 $across $height | %2 @MIDDLE {%3 middle|center|centre|central} | %.5 $height {@MIDDLE {middle|center}} |
  %1.2 @FIRST {%3 first|leading|lead|foremost} | @LAST {%3 last|trailing|final|rearmost}
across: "@LEFTMOST {%5 left|%2 leftmost|left most|far left|left hand|left side} | @RIGHTMOST {%5 right|%2 rightmost|right most|far right|right hand|right side}"
height: "@TOP {%3 top|%2 upper|topmost|highest|higher} | @BOTTOM {%3 bottom|%2 lower|lowest|bottommost}"
depth: "%2 @FRONT {%4 front|frontmost|front most} | %1.5 @BACK {back|rear} | %1.5 @NEAR {nearest|%2 closest|closer|near|foreground} | @FAR {farthest|furthest|far|distant|background}"
ranked_adjective: "%5 @skip1 $ranked_by | %2 @skip2 $ranked_by | @skip3 $ranked_by | %.5 @skip4 $ranked_by | %.3 @skip5 $ranked_by"
ranked_by: >-
  %3 @FIRST $nth | @BIG $nth {largest|biggest|tallest} | %.5 @SMALL $nth smallest | @NEAR $nth {closest|nearest} | %.5 @FASTER $nth fastest | %.3 @SLOWER $nth slowest | %.6 @LAST $nth {|to} last | %.4 @LEFTMOST $nth leftmost | %.4 @RIGHTMOST $nth rightmost
ranked_from: >-
  %3 @LEFTMOST $nth $from {|the} left | %3 @RIGHTMOST $nth $from {|the} right | @TOP $nth {from {|the} top|down} | @BOTTOM $nth {from {|the} bottom|up} | @FRONT $nth from {|the} front | %.6 @BACK $nth from {|the} {back|end} | %.7 @FIRST $nth in {line|the line|the queue|the race}
from: "%4 from | on | to"
nth_skip0: "%4 first | 1st"
nth_skip1: "%4 second | 2nd"
nth_skip2: "%4 third | 3rd"
nth_skip3: "%4 fourth | 4th"
nth_skip4: "%4 fifth | 5th"
nth_skip5: "%4 sixth | 6th"
any_rank: "%.8 @skip0 $ranked_from | %5 @skip1 $ranked_from | %2.5 @skip2 $ranked_from | @skip3 $ranked_from | %.5 @skip4 $ranked_from | %.3 @skip5 $ranked_from"

determiner_1: "%10 the | %6 a | %4 | %.5 an | %.4 {this|that} | %.3 one"
determiner_2: "%3 {|the} two | {|the} 2 | %1.5 both | {both of the|both the|these two} | {a|the} {pair|couple|duo} of"
determiner_3: "%4 {|the|all} three | {|the} 3 | {a|the} {trio of|group of three}"
determiner_4: "{|the|all} {%3 four|4} | %.2 a group of four"
determiner_5: "{|the|all} {%3 five|5}"
determiner_6: "{|the} {%3 six|6}"
determiner_7: "{|the} {%3 seven|7}"
determiner_8: "{|the} {%3 eight|8}"
determiner_9: "{|the} {%3 nine|9}"
determiner_10: "{|the} {%3 ten|10}"
determiner_many: "%6 the | %4 | {these|those|some|several|many|multiple} | %1.5 {a|the} {%3 group|herd|flock|school|pack|crowd|cluster|fleet|bunch|row} of | %.2 {twelve|15|20|a dozen}"
determiner_all: "%3 all the | %3 all | all of the | {each|every one} of the"
