package gateway

import "stompsh/gateway/internal/engine"

// DefaultMaxMemory is what an EngineOptions.MaxMemory of zero means.
const DefaultMaxMemory = engine.DefaultMaxMemory
