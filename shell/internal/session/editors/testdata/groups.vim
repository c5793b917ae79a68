" Writes to $GROUPS_FILE, as JSON, the syntax group of each byte of each line of the files in the argument list.
" No file type is set here, so a file has colours only if it is detected.
syntax on
let s:files = []
for s:file in argv()
  execute 'edit' fnameescape(s:file)
  let s:lines = []
  for s:line in range(1, line('$'))
    call add(s:lines, map(range(1, len(getline(s:line))), 'synIDattr(synID(s:line, v:val, 1), "name")'))
  endfor
  call add(s:files, s:lines)
endfor
call writefile([json_encode(s:files)], $GROUPS_FILE)
execute v:errmsg == '' ? 'quitall!' : 'cquit'
