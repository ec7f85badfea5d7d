"""What every layer uses: input checks, compilation, threads, memory limits and dense algebra."""
