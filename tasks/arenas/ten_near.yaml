# ten_around with its starts at 0.35 of their distance, where the FSA paper's tree (table 2) arrives in 50 steps.
# starts: x, y, heading in degrees clockwise from up. ponds: x, y, radius.
size: [800, 600]
turn: 60
short: 20
long: 100
target: [400, 300]
starts:
  - [416, 358, 0]
  - [462, 342, 0]
  - [486, 307, 0]
  - [478, 267, 0]
  - [438, 237, 0]
  - [381, 230, 0]
  - [327, 250, 0]
  - [298, 291, 0]
  - [308, 339, 0]
  - [355, 374, 0]
ponds: []
