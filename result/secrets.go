package result

import "screen/redact"

// Secrets are the keys that must reach no run and no message.
type Secrets = redact.Secrets
