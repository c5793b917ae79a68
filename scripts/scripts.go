// Package scripts holds the scripts and lessons that ship with stompsh.
package scripts

import "embed"

// Files are the shipped scripts, by folder.
//
//go:embed */*.stomp lessons/*.lesson
var Files embed.FS
