// Package scripts holds the .stomp files that ship with stompsh.
package scripts

import "embed"

// Files are the shipped scripts, by folder.
//
//go:embed */*.stomp
var Files embed.FS
