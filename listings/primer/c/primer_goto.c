#include <stdio.h>
#include <stdlib.h>

int main(void) {
  char* line = malloc(100);
  FILE* file = fopen("absent.txt", "r");
  if (file == NULL)
    goto fail_open;

  puts("closing the file");
  fclose(file);
fail_open:
  puts("freeing the line");
  free(line);
}
