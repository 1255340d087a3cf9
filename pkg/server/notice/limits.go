package notice

import "time"

// ScreenPatience is how long a question is left to a client that shows it. Then it goes to the channels too.
const ScreenPatience = time.Minute
