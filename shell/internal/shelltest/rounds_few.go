//go:build !floods && !live

package shelltest

const inFull = false
