// Package scripts holds the scripts and lessons that ship with stompsh.
//
// It serves the shell, and may change from release to release.
package scripts

import "embed"

// Files are the shipped scripts, by folder.
//
//go:embed */*.stomp lessons/*.lesson
var Files embed.FS
