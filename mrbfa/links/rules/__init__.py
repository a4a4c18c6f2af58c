"""Link rules: the criteria that decide whether two factors are linked."""
